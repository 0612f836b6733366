// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a cause to the id's last reason, the journal, the trace and the monitor. */
#include <linux/export.h>
#include <linux/netdevice.h>
#include <linux/pid.h>

#include <hawser/monitor.h>

#include "port_space.h"
#include "record.h"
#include "trace.h"

#define REASON_NAME(id, name) \
	[HAWSER_REASON_##id] = name,

static_assert(HAWSER_NR_REASONS <= U8_MAX);

const char *hawser_reason_name(enum hawser_reason reason)
{
	static const char *const names[] = { HAWSER_REASONS(REASON_NAME) };

	return (unsigned int)reason < ARRAY_SIZE(names) ? names[reason] : "unknown";
}
EXPORT_SYMBOL_GPL(hawser_reason_name);

void cma_party_init(struct cma_party *party, const struct cma_owner *owner)
{
	char comm[TASK_COMM_LEN];

	memset(party, 0, sizeof(*party));
	party->uid = owner ? owner->uid : INVALID_UID;
	if (!owner)
		return;

	/* A module's memory, and the thread group of a living task, are freed by RCU. */
	guard(rcu)();
	if (!owner->task) {
		strscpy_pad(party->name, READ_ONCE(owner->module) ?: "kernel", sizeof(party->name));
		return;
	}

	if (pid_alive(owner->task))
		party->pid = get_task_pid(READ_ONCE(owner->task->group_leader), PIDTYPE_PID);
	get_task_comm(comm, owner->task);
	strscpy_pad(party->name, comm, sizeof(party->name));
}

void cma_party_destroy(struct cma_party *party)
{
	put_pid(party->pid);
}

void cma_name_interface(char name[IFNAMSIZ], struct net *net, int ifindex)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = dev_get_by_index_rcu(net, ifindex);
	strscpy_pad(name, netdev ? netdev->name : "", IFNAMSIZ);
}

void cma_failure_init(struct cma_failure *failure, struct net *net,
		      const struct cma_cause *cause)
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

	if (cause->local)
		saddr_copy(&failure->local, &cause->local->sa);
	if (cause->peer)
		saddr_copy(&failure->peer, &cause->peer->sa);
	if (cause->other)
		saddr_copy(&failure->other, &cause->other->sa);
	failure->local_host = saddr_host(&failure->local);
	failure->peer_host = saddr_host(&failure->peer);
	if (!cause->incoming)
		failure->service = saddr_port(&failure->peer);
	if (!failure->service)
		failure->service = saddr_port(&failure->local);

	cma_party_init(&failure->owner, cause->owner);
	cma_party_init(&failure->holder, cause->holder);
	cma_name_interface(failure->ifname, net, cause->ifindex);
	cma_name_interface(failure->other_ifname, net, cause->other_ifindex);
	if (cause->device)
		strscpy_pad(failure->device, cause->device, sizeof(failure->device));
}

void cma_failure_destroy(struct cma_failure *failure)
{
	cma_party_destroy(&failure->owner);
	cma_party_destroy(&failure->holder);
}

static void record_publish(struct net *net, const struct cma_failure *failure)
{
	cma_journal_add(net, failure);
	monitor_failure(net, failure);
}

/* @also is a second namespace to tell, or NULL. */
static void record(struct net *net, struct net *also, struct cma_id *id,
		   const struct cma_cause *cause)
{
	struct cma_failure failure;

	cma_failure_init(&failure, net, cause);
	if (id) {
		WRITE_ONCE(id->reason, cause->reason);
		failure.cookie = id->entry.cookie;
		if (!cause->owner)
			cma_party_init(&failure.owner, &id->owner);
	}

	trace_hawser_reason(id, &failure);
	record_publish(net, &failure);
	if (also && !net_eq(also, net))
		record_publish(also, &failure);
	cma_failure_destroy(&failure);
}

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
	cause->ps = ep->id.ps;
	cause->ifindex = cause->ifindex ?: cma_link(ep)->bound_dev_if ?: ep->options.ifindex;
	cause->incoming = id->passive;
	if (!cause->device && ep->id.device) {
		cause->device = ep->id.device->name;
		cause->port = ep->id.port_num;
	}

	id->explained = true;
	record(cma_id_net(id), also, id, cause);
}

int cma_fail(struct cma_id *id, struct cma_cause *cause)
{
	record_on_id(id, NULL, cause);
	return cause->status;
}

/* With a reference; NULL if that namespace is dying. */
static struct net *record_device_net(struct ib_device *device)
{
	guard(rcu)();
	return maybe_get_net(read_pnet(&device->coredev.rdma_net));
}

void cma_fail_device(struct cma_id *id, struct cma_cause *cause)
{
	struct net *net = record_device_net(id->ep.id.device);

	record_on_id(id, net, cause);
	if (net)
		put_net(net);
}

int cma_refuse_for(struct cma_id *listener, const struct cma_request *request,
		   struct cma_cause *cause)
{
	const struct cma_port_space *space = cma_port_space_of_service(request->service_id);
	struct net *net = request->link.net ? get_net(request->link.net) :
					      record_device_net(request->device);

	if (!net)
		return cause->status;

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

int cma_refuse(const struct cma_request *request, struct cma_cause *cause)
{
	return cma_refuse_for(NULL, request, cause);
}
