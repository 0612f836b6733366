// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a cause to the id's last reason, the journal, the tracepoint and the observer. */
#include <linux/netdevice.h>
#include <linux/pid.h>
#include <linux/ratelimit.h>

#include "diag.h"
#include "trace.h"

static_assert(HAWSER_NR_REASONS <= U8_MAX);

const struct cma_observer *cma_observer __read_mostly;

/**
 * cma_observer_set() - name who is told of events and failures
 * @new_observer: or NULL
 *
 * Context: Any to set an observer; to clear it, only when no id can exist.
 */
void cma_observer_set(const struct cma_observer *new_observer)
{
	WRITE_ONCE(cma_observer, new_observer);
}

/**
 * cma_owner_info_init() - copy an owner's name, uid and pid
 * @info: the copy; release it with put_pid()
 * @owner: its id need not be locked
 *
 * Context: Does not sleep.
 */
void cma_owner_info_init(struct cma_owner_info *info, const struct cma_owner *owner)
{
	struct task_struct *task = owner->task;
	char comm[TASK_COMM_LEN];

	memset(info, 0, sizeof(*info));
	info->uid = owner->uid;

	/* A module's memory, and a process that is found by its pid, are freed by RCU. */
	guard(rcu)();
	if (!task) {
		strscpy_pad(info->name, READ_ONCE(owner->module) ?: "kernel", sizeof(info->name));
		return;
	}

	/* A thread that has exited still leads to its process, which then gives the name too. */
	info->pid = get_task_pid(task, PIDTYPE_TGID);
	if (!pid_alive(task))
		task = pid_task(info->pid, PIDTYPE_TGID) ?: task;
	get_task_comm(comm, task);
	strscpy_pad(info->name, comm, sizeof(info->name));
}

/**
 * cma_name_interface() - copy the name of an interface
 * @name: the copy, padded with zeros; empty if there is no such interface
 * @net: its namespace
 * @ifindex: its index
 */
void cma_name_interface(char name[IFNAMSIZ], struct net *net, int ifindex)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = dev_get_by_index_rcu(net, ifindex);
	strscpy_pad(name, netdev ? netdev->name : "", IFNAMSIZ);
}

/**
 * cma_failure_init() - copy a cause, but for its owner and holder, who are left as nobody
 * @failure: the copy
 * @net: the namespace of the cause's interfaces
 * @cause: the original
 */
void cma_failure_init(struct cma_failure *failure, struct net *net, const struct cma_cause *cause)
{
	memset(failure, 0, sizeof(*failure));
	failure->reason = cause->reason;
	failure->status = cause->status;
	failure->call = cause->call;
	failure->detail = cause->detail;
	failure->state = cause->state;
	failure->value = cause->value;
	failure->limit = cause->limit;
	failure->elapsed_ms = cause->elapsed_ms;
	failure->ps = cause->ps;
	failure->port = cause->port;
	failure->when = get_jiffies_64();
	failure->count = 1ULL + cause->repeats;
	failure->owner.uid = INVALID_UID;
	failure->holder.uid = INVALID_UID;

	if (cause->local)
		saddr_copy(&failure->local, &cause->local->sa);
	if (cause->peer)
		saddr_copy(&failure->peer, &cause->peer->sa);
	saddr_copy(&failure->other, &cause->other.sa);
	failure->local_host = saddr_host(&failure->local);
	failure->peer_host = saddr_host(&failure->peer);
	failure->incoming = cause->incoming;
	if (!cause->incoming)
		failure->service = saddr_port(&failure->peer);
	if (!failure->service)
		failure->service = saddr_port(&failure->local);

	cma_name_interface(failure->ifname, net, cause->ifindex);
	cma_name_interface(failure->other_ifname, net, cause->other_ifindex);
	if (cause->device)
		strscpy_pad(failure->device, cause->device, sizeof(failure->device));
	if (cause->rules)
		failure->rules = *cause->rules;
}

/* "%pIS" knows only the IP families, so a GID is shown as an IPv6 address. */
static void log_address(union saddr *shown, const union saddr *addr)
{
	struct in6_addr host = saddr_host(addr);

	saddr_init(shown, addr->family == AF_INET ? AF_INET : AF_INET6, &host, saddr_port(addr));
}

static noinline void log_to_kernel(const struct cma_failure *record, bool incoming)
{
	static DEFINE_RATELIMIT_STATE(limit, 5 * HZ, 500);
	const struct cma_owner_info *owner = &record->owner;
	char who[4 * TASK_COMM_LEN + sizeof("[2147483647] uid 4294967295")];
	union saddr local, peer;

	if (!__ratelimit(&limit))
		return;

	/* A program chooses its name, and must not be able to forge a line with it. */
	if (uid_valid(owner->uid))
		snprintf(who, sizeof(who), "%*pEhp[%d] uid %u", (int)strlen(owner->name),
			 owner->name, pid_nr(owner->pid), from_kuid(&init_user_ns, owner->uid));
	else
		snprintf(who, sizeof(who), "[%s]", owner->name);

	log_address(&local, &record->local);
	log_address(&peer, &record->peer);
	pr_info("rdma_cm: rule %u %s %s local %pISpc peer %pISpc interface %s device %s owner %s\n",
		record->rules.rules[POLICY_LOG], record->reason ? "deny" : "allow",
		incoming ? "in" : "out", &local, &peer, *record->ifname ? record->ifname : "-",
		record->device, who);
}

/**
 * cma_log_connection() - write the record that a rule with "log" asks for
 * @net: the namespace. Only the initial one may write to the kernel's log
 * @cause: the connection, with its owner and its rules; it has a reason only if it was refused
 */
void cma_log_connection(struct net *net, const struct cma_cause *cause)
{
	const struct cma_observer *watching = READ_ONCE(cma_observer);
	struct cma_failure record;

	cma_failure_init(&record, net, cause);
	cma_owner_info_init(&record.owner, cause->owner);
	if (net_eq(net, &init_net))
		log_to_kernel(&record, cause->incoming);
	if (watching)
		watching->log(net, &record, cause->incoming);
	put_pid(record.owner.pid);
}

static void record_publish(struct net *net, const struct cma_failure *failure)
{
	const struct cma_observer *watching = READ_ONCE(cma_observer);

	cma_journal_add(net, failure);
	if (watching)
		watching->failure(net, failure);
}

/* @also is a second namespace that gets the record, or NULL. */
static void record(struct net *net, struct net *also, struct cma_id *id,
		   const struct cma_cause *cause)
{
	struct cma_failure failure;

	cma_failure_init(&failure, net, cause);
	if (cause->owner || id)
		cma_owner_info_init(&failure.owner, cause->owner ?: &id->owner);
	/* A program can give itself an empty name, but then it has a pid. */
	if (cause->holder.name[0] || cause->holder.pid)
		memcpy(&failure.holder, &cause->holder, sizeof(failure.holder));
	if (id) {
		WRITE_ONCE(id->reason, cause->reason);
		/* The count skips CMA_MARK_CREATION when it wraps. */
		WRITE_ONCE(id->nr_failures, (u16)(cma_failure_mark(id) + 1) ?: 1);
		failure.cookie = id->entry.cookie;
	}

	trace_hawser_reason(id, &failure);
	record_publish(net, &failure);
	if (also && !net_eq(also, net))
		record_publish(also, &failure);
	put_pid(failure.owner.pid);
	put_pid(failure.holder.pid);
}

/**
 * cma_record() - record a failure just as it is given
 * @net: the namespace whose journal gets it
 * @id: optional, and need not be locked: it gives only its cookie and its owner
 * @cause: the failure
 */
void cma_record(struct net *net, struct cma_id *id, const struct cma_cause *cause)
{
	record(net, NULL, id, cause);
}

static void record_on_id(struct cma_id *id, struct net *also, struct cma_cause *cause)
{
	struct cma_endpoint *ep = &id->ep;

	lockdep_assert_held(&id->state_mutex);

	cause->local = cause->local ?: cma_src(ep);
	if (!cause->peer && cma_has_peer(ep))
		cause->peer = cma_dst(ep);
	cause->rules = id->ruling ? &id->ruling->outcome : NULL;
	cause->ps = ep->id.ps;
	cause->ifindex = cause->ifindex ?: cma_link(ep)->bound_dev_if ?: ep->options.ifindex;
	cause->incoming = id->passive;
	if (!cause->device && ep->id.device) {
		cause->device = ep->id.device->name;
		cause->port = ep->id.port_num;
	}
	record(cma_id_net(id), also, id, cause);
}

/**
 * cma_fail() - record a failure of an id
 * @id: locked; gives the addresses and the device that @cause leaves out
 * @cause: the failure
 *
 * Return: the status of @cause.
 */
int cma_fail(struct cma_id *id, struct cma_cause *cause)
{
	record_on_id(id, NULL, cause);
	return cause->status;
}

/**
 * cma_fail_secondary() - record a failure that may be the mere result of an earlier one
 * @id: locked
 * @mark: from cma_failure_mark(), or %CMA_MARK_CREATION
 * @cause: dropped if the id has failed since @mark, so as not to hide the first reason
 *
 * Return: the status of @cause.
 */
int cma_fail_secondary(struct cma_id *id, u16 mark, struct cma_cause *cause)
{
	return cma_failure_mark(id) == mark ? cma_fail(id, cause) : cause->status;
}

/* The namespace of an RDMA device, with a reference; NULL if it is dying. */
static struct net *record_device_net(struct ib_device *device)
{
	guard(rcu)();
	return maybe_get_net(read_pnet(&device->coredev.rdma_net));
}

/**
 * cma_fail_device() - as cma_fail(), with a copy for the namespace of the id's device
 * @id: locked, and has a device
 * @cause: a failure that the device's administrator needs to see
 */
void cma_fail_device(struct cma_id *id, struct cma_cause *cause)
{
	struct net *net = record_device_net(id->ep.id.device);

	record_on_id(id, net, cause);
	if (net)
		put_net(net);
}

/**
 * cma_refuse_for() - record why a request is refused
 * @listener: the listening id concerned, or NULL; need not be locked
 * @request: without a namespace in its link, that of its device gets the record
 * @cause: the failure
 *
 * Return: the status of @cause.
 */
int cma_refuse_for(struct cma_id *listener, const struct cma_request *request,
		   struct cma_cause *cause)
{
	const struct cma_port_space *space = cma_port_space_of_service(request->service_id);
	struct net *net = request->link.net ? get_net(request->link.net) :
					      record_device_net(request->device);

	if (!net) {
		put_pid(cause->holder.pid);
		return cause->status;
	}

	cause->local = &request->target;
	cause->peer = &request->peer;
	cause->ps = space ? space->ps : 0;
	cause->ifindex = request->link.bound_dev_if;
	cause->device = request->device->name;
	cause->port = request->port;
	cause->incoming = true;
	cma_record(net, listener, cause);
	put_net(net);
	return cause->status;
}

/**
 * cma_refuse() - record why a request that has found no listener is refused
 * @request: without a namespace in its link, that of its device gets the record
 * @cause: the failure
 *
 * Return: the status of @cause.
 */
int cma_refuse(const struct cma_request *request, struct cma_cause *cause)
{
	return cma_refuse_for(NULL, request, cause);
}
