// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Puts connections and listeners before the administrator's rules.
 *
 * An outgoing connection gets its settings once its address is resolved, because
 * only then are its source, interface and device all known. It gets its verdict in
 * rdma_connect(). An incoming one gets both as its id is made. Each direction also
 * has an earlier check that can only deny: before ARP is sent, and before a request
 * takes a place in a backlog.
 */
#include <linux/inetdevice.h>
#include <net/flow.h>
#include <net/l3mdev.h>

#include <hawser/memcg.h>

#include "ops.h"

/* A connection or a listener, whether or not it has an id yet. */
struct subject {
	enum hawser_direction direction;
	struct net *net;
	const struct cma_owner *owner;
	union saddr local;
	union saddr peer;		/* a listener has none, so its family is 0 */
	u32 ps;
	int ifindex;
	const struct ib_device *device;	/* NULL for a wildcard listener */
	u32 rdma_port;
	struct policy_memo *memo;	/* NULL if the search is not to be remembered */
};

/* Only the path says where the data will go. A request's IP header is merely the sender's word. */
static void subject_follow_path(struct subject *subject, const struct sa_path_rec *path,
				struct rdma_dev_addr *link)
{
	union saddr *peer = &subject->peer;
	union ib_gid resolved;

	/* On InfiniBand a consumer can set a path to another host than the one that it resolved. */
	if (subject->direction == HAWSER_OUT && peer->family != AF_IB && path &&
	    !sa_path_is_roce((struct sa_path_rec *)path)) {
		rdma_addr_get_dgid(link, &resolved);
		if (memcmp(&resolved, &path->dgid, sizeof(resolved)))
			saddr_init(peer, AF_IB, &in6addr_any, saddr_port(peer));
	}

	if (peer->family == AF_IB) {
		if (path)
			memcpy(&peer->ib.sib_addr, &path->dgid, sizeof(path->dgid));
		else
			rdma_addr_get_dgid(link, (union ib_gid *)&peer->ib.sib_addr);
	} else if (subject->direction == HAWSER_IN && path &&
		   sa_path_is_roce((struct sa_path_rec *)path) &&
		   !saddr_is_loopback(&subject->local)) {
		u16 port = saddr_port(peer);

		saddr_of_gid(peer, &path->dgid);
		saddr_set_port(peer, port);
	}
}

static void subject_of_id(struct subject *subject, struct cma_id *id)
{
	struct cma_endpoint *ep = &id->ep;

	lockdep_assert_held(&id->state_mutex);

	*subject = (struct subject){
		.direction = id->passive ? HAWSER_IN : HAWSER_OUT,
		.net = cma_id_net(id),
		.owner = &id->owner,
		.local = *cma_src(ep),
		.peer = *cma_dst(ep),
		.ps = ep->id.ps,
		.ifindex = cma_link(ep)->bound_dev_if,
		.device = ep->id.device,
		.rdma_port = ep->id.port_num,
		.memo = &id->rules_memo,
	};
	subject_follow_path(subject, ep->id.route.path_rec, cma_link(ep));
}

/* Replaces the addresses and the RDMA port by those that have been found for a destination. */
static void subject_follow_source(struct subject *subject, struct cma_source *source)
{
	subject->local = source->route.src;
	subject->peer = source->route.dst;
	subject->ifindex = source->route.link.bound_dev_if;
	if (source->port.dev) {
		subject->device = source->port.dev->ib;
		subject->rdma_port = source->port.port;
	}
	subject_follow_path(subject, NULL, &source->route.link);
}

static void host_add(struct policy_host *host, struct in6_addr address)
{
	for (unsigned int i = 0; i < host->count; i++)
		if (ipv6_addr_equal(&host->addresses[i], &address))
			return;
	host->addresses[host->count++] = address;
}

static void facts_add_to_both(struct policy_facts *facts, __be32 ipv4)
{
	struct in6_addr mapped;

	ipv6_addr_set_v4mapped(ipv4, &mapped);
	host_add(&facts->from, mapped);
	host_add(&facts->to, mapped);
}

/* All the ways of writing "this host" lead to the same listeners, so a rule on one covers all. */
static void facts_add_loopback(struct policy_facts *facts, const struct net_device *netdev)
{
	__be32 own = netdev ? inet_select_addr(netdev, 0, RT_SCOPE_LINK) : 0;

	facts_add_to_both(facts, htonl(INADDR_LOOPBACK));
	host_add(&facts->from, in6addr_loopback);
	host_add(&facts->to, in6addr_loopback);
	if (own)
		facts_add_to_both(facts, own);
}

static void facts_add_network(struct policy_facts *facts, const struct subject *subject)
{
	bool incoming = subject->direction == HAWSER_IN, listener = !subject->peer.family;
	const union saddr *from = incoming ? &subject->peer : &subject->local;
	const union saddr *to = incoming ? &subject->local : &subject->peer;
	struct net_device *netdev, *second = NULL;

	/* This is the port that goes on the wire, whatever the mask of an AF_IB address says. */
	facts->port = cma_port_space_service(subject->ps, to) & SADDR_SID_PORT_MASK;
	facts->by_gid = to->family == AF_IB;

	guard(rcu)();
	netdev = subject->ifindex ? dev_get_by_index_rcu(subject->net, subject->ifindex) : NULL;
	if (!listener && !facts->by_gid && saddr_is_zero_or_loopback(to)) {
		facts_add_loopback(facts, netdev);
		second = subject->net->loopback_dev;
	} else if (netdev) {
		second = l3mdev_master_dev_rcu(netdev);
	}
	if (netdev)
		memcpy(facts->ifnames[0], netdev->name, IFNAMSIZ - 1);
	if (second)
		memcpy(facts->ifnames[!!netdev], second->name, IFNAMSIZ - 1);

	if (!listener)
		host_add(&facts->from, saddr_host(from));
	if (!listener || !saddr_is_zero(to))
		host_add(&facts->to, saddr_host(to));
}

static void facts_add_owner(struct policy_facts *facts, const struct subject *subject)
{
	const struct cma_owner *owner = subject->owner;

	/* A module has no valid uid, and so gets POLICY_NO_UID, as an unmapped user does. */
	facts->is_program = uid_valid(owner->uid);
	facts->uid = facts->is_program ? from_kuid(subject->net->user_ns, owner->uid) :
					 POLICY_NO_UID;
	if (owner->task)
		policy_cgroup_path(owner->task, facts->cgroup);

	if (owner->module || !owner->task) {
		strscpy(facts->owner, owner->module ?: "kernel", sizeof(facts->owner));
		return;
	}

	/* The name of a task that is being renamed may come out mixed, but never too long. */
	data_race(memcpy(facts->owner, owner->task->comm, TASK_COMM_LEN - 1));
}

static void facts_init(struct policy_facts *facts, const struct subject *subject)
{
	/*
	 * The cgroup's path is long, and comes last. The zeros end the other names, which
	 * are copied with a fixed length because measuring them would cost more.
	 */
	memset(facts, 0, offsetof(struct policy_facts, cgroup) + 1);
	facts->direction = subject->direction;
	facts_add_network(facts, subject);
	facts_add_owner(facts, subject);
	/* The consumer of an AF_IB id can still change its destination, by setting a path. */
	facts->memo = facts->by_gid ? NULL : subject->memo;
	if (subject->device) {
		memcpy(facts->device, subject->device->name, IB_DEVICE_NAME_MAX - 1);
		facts->device_port = subject->rdma_port;
	}
}

/* The facts are large, so each of the functions that holds them has a stack frame of its own. */
static noinline void subject_ask(const struct subject *subject, struct policy_outcome *outcome,
				 void (*ask)(struct net *net, const struct policy_facts *facts,
					     struct policy_outcome *outcome))
{
	struct policy_facts facts;

	facts_init(&facts, subject);
	ask(subject->net, &facts, outcome);
}

static noinline void subject_recount(const struct subject *subject, struct policy_outcome *outcome,
				     struct policy_slot **slot)
{
	struct policy_facts facts;

	facts_init(&facts, subject);
	policy_recount(subject->net, &facts, outcome, slot);
}

/* Writes the log record, and that of a refusal, as they are due. @err is policy_admit()'s. */
static noinline int subject_report(const struct subject *subject, struct cma_id *id,
				   const struct policy_outcome *outcome, int err)
{
	struct cma_cause cause = {
		.status = err,
		.rules = outcome,
		.owner = subject->owner,
		.local = &subject->local,
		.peer = &subject->peer,
		.ps = subject->ps,
		.ifindex = subject->ifindex,
		.device = subject->device ? subject->device->name : NULL,
		.port = subject->rdma_port,
		.incoming = subject->direction == HAWSER_IN,
	};

	if (err == -ENOMEM) {
		cause.reason = HAWSER_REASON_NO_MEMORY;
	} else if (err) {
		cause.reason = err == -EDQUOT ? HAWSER_REASON_RULE_LIMIT :
						HAWSER_REASON_RULE_DENIED;
		cause.limit = outcome->values[POLICY_VERDICT];
		cause.status = -EACCES;
	}

	if (outcome->rules[POLICY_LOG] && err != -ENOMEM)
		cma_log_connection(subject->net, &cause);
	if (err)
		cma_record(subject->net, id, &cause);
	return cause.status;
}

static noinline int subject_admit(const struct subject *subject, struct policy_outcome *outcome,
				  struct policy_slot **slot)
{
	struct policy_facts facts;

	facts_init(&facts, subject);
	return policy_admit(subject->net, &facts, outcome, slot);
}

static noinline int subject_screen(const struct subject *subject, struct policy_outcome *outcome)
{
	struct policy_facts facts;

	facts_init(&facts, subject);
	return policy_screen(subject->net, &facts, outcome);
}

/* Returns the id's ruling, which is made on first use; or NULL if there is no memory. */
static struct cma_ruling *ruling_get(struct cma_id *id)
{
	if (!id->ruling)
		id->ruling = hawser_kzalloc(sizeof(*id->ruling), GFP_KERNEL);
	return id->ruling;
}

static void ruling_set_verdict(struct cma_ruling *ruling, const struct policy_outcome *outcome)
{
	ruling->outcome.verdict = outcome->verdict;
	ruling->outcome.rules[POLICY_VERDICT] = outcome->rules[POLICY_VERDICT];
}

/* Returns BIT(setting) for each setting that some rule gave. */
static u32 outcome_settings(const struct policy_outcome *outcome)
{
	u32 settings = 0;

	for (int setting = 1; setting < HAWSER_NR_SETTINGS; setting++)
		settings |= outcome->rules[setting] ? BIT(setting) : 0;
	return settings;
}

/* The ruling lists a setting only if the id has taken it, as that is what the monitor shows. */
static void ruling_take_settings(struct cma_id *id, const struct policy_outcome *outcome,
				 unsigned long settings)
{
	struct policy_outcome *taken = &id->ruling->outcome;
	unsigned int setting;

	for_each_set_bit(setting, &settings, HAWSER_NR_SETTINGS) {
		u32 forced = outcome->forced & BIT(setting);

		if (!cma_option_from_rule(id, setting, outcome->values[setting], forced))
			continue;
		taken->rules[setting] = outcome->rules[setting];
		taken->values[setting] = outcome->values[setting];
		taken->forced |= forced;
	}
}

static noinline int rules_check_destination(struct cma_id *id, const union saddr *dst,
					    struct policy_outcome *outcome)
{
	struct cma_source source;
	struct subject subject;
	int err = 0;

	cma_source_init(&source, id);
	source.route.dst = *dst;

	/* If there is no route or no device, the resolution itself is about to say so. */
	if (!cma_source_find(&source, &(struct cma_cause){})) {
		subject_of_id(&subject, id);
		subject_follow_source(&subject, &source);
		err = subject_screen(&subject, outcome);
	}
	if (err)
		subject_report(&subject, id, outcome, err);
	cma_port_ref_put(&source.port);
	return err;
}

/* An id may resolve an address only to find its device, or to join a multicast address. */
static bool rules_is_for_connect(struct cma_id *id, const union saddr *dst)
{
	if (!(cma_port_space_service(id->ep.id.ps, dst) & SADDR_SID_PORT_MASK))
		return false;
	if (dst->family == AF_INET)
		return !ipv4_is_multicast(dst->in.sin_addr.s_addr);
	return saddr_host(dst).s6_addr[0] != 0xff;
}

/**
 * cma_rules_before_resolve() - refuse a denied destination before any packet is sent
 * @id: locked and bound
 * @dst: the address that is about to be resolved
 * @timeout_ms: the wait for the next hop. A rule's response timeout shortens it,
 *	or a dead host would take longer to fail than a silent service does
 *
 * Return: 0, or -EACCES, which has been recorded.
 */
int cma_rules_before_resolve(struct cma_id *id, const union saddr *dst, unsigned long *timeout_ms)
{
	const u32 wanted = BIT(POLICY_DENIES) | BIT(HAWSER_SETTING_RESPONSE_TIMEOUT_MS);
	struct policy_outcome outcome;
	int err;

	cma_rules_forget(id);
	if (!(policy_effects(cma_id_net(id), HAWSER_OUT) & wanted) ||
	    !rules_is_for_connect(id, dst))
		return 0;

	memset(&outcome, 0, sizeof(outcome));
	err = rules_check_destination(id, dst, &outcome);
	*timeout_ms = min(*timeout_ms, cma_options_ruled_patience_ms(id, &outcome));
	return err;
}

/* Takes back the port of the connection that this one replaces, if there was one. */
static noinline int rules_claim_port(struct cma_id *id, const struct subject *subject)
{
	struct cma_ruling *ruling = id->ruling;
	struct policy_facts facts;
	u16 number;

	facts_init(&facts, subject);
	ruling->port = policy_port_claim(cma_id_net(id), &facts, &number);
	if (!ruling->port)
		return -ENOMEM;
	ruling->port_inherited = number && cma_port_exchange(id, number);
	return 0;
}

static noinline int rules_choose(struct cma_id *id)
{
	struct policy_outcome outcome;
	struct subject subject;
	u32 settings;

	subject_of_id(&subject, id);
	subject_ask(&subject, &outcome, policy_choose);
	settings = outcome_settings(&outcome);
	if (!id->ep.ephemeral)
		settings &= ~BIT(HAWSER_SETTING_SOURCE_PORT);
	if (!settings)
		return 0;

	if (!ruling_get(id) ||
	    (settings & BIT(HAWSER_SETTING_SOURCE_PORT) && rules_claim_port(id, &subject)))
		return -ENOMEM;
	ruling_take_settings(id, &outcome, settings);
	return 0;
}

/**
 * cma_rules_after_resolve() - give an id the settings of its connection
 * @id: locked; has its addresses and device, and its consumer has not yet been told
 *
 * Return: 0, or -ENOMEM, which has been recorded.
 */
int cma_rules_after_resolve(struct cma_id *id)
{
	if (!(policy_effects(cma_id_net(id), HAWSER_OUT) & POLICY_ALL_SETTINGS))
		return 0;
	return rules_choose(id) ? cma_fail_errno(id, "rdma_resolve_addr", -ENOMEM) : 0;
}

/**
 * cma_rules_screen_as() - ask whether a connection would be denied if it were somebody else's
 * @id: locked
 * @net: the namespace whose rules are asked
 * @owner: the owner whom they are asked about
 *
 * Return: 0, or -EACCES, which has been recorded in @net.
 */
int cma_rules_screen_as(struct cma_id *id, struct net *net, const struct cma_owner *owner)
{
	struct policy_outcome outcome;
	struct subject subject;
	int err;

	if (!(policy_effects(net, id->passive ? HAWSER_IN : HAWSER_OUT) & BIT(POLICY_DENIES)))
		return 0;

	subject_of_id(&subject, id);
	if (!net_eq(net, subject.net))
		subject.ifindex = 0;
	subject.net = net;
	subject.owner = owner;
	subject.memo = NULL;
	err = subject_screen(&subject, &outcome);
	return err ? subject_report(&subject, id, &outcome, err) : 0;
}

/*
 * AF_IB needs no interface, so anybody could use the host's devices from a new namespace
 * that has no rules. The initial namespace's deny rules therefore apply there too.
 */
static int rules_screen_for_host(struct cma_id *id)
{
	if (id->passive || cma_dst(&id->ep)->family != AF_IB || net_eq(cma_id_net(id), &init_net) ||
	    !rdma_dev_access_netns(id->ep.id.device, &init_net))
		return 0;
	return cma_rules_screen_as(id, &init_net, &id->owner);
}

static noinline int rules_admit(struct cma_id *id)
{
	struct policy_outcome outcome;
	struct policy_slot *slot;
	struct subject subject;
	u32 settings = 0;
	int err;

	subject_of_id(&subject, id);
	err = subject_admit(&subject, &outcome, &slot);
	if (id->passive)
		settings = outcome_settings(&outcome) & ~BIT(HAWSER_SETTING_BACKLOG);

	if (!err && (outcome.verdict || settings)) {
		if (ruling_get(id)) {
			id->ruling->slot = slot;
			ruling_set_verdict(id->ruling, &outcome);
			ruling_take_settings(id, &outcome, settings);
		} else {
			policy_slot_put(slot);
			err = -ENOMEM;
		}
	}
	return err || outcome.rules[POLICY_LOG] ? subject_report(&subject, id, &outcome, err) : 0;
}

/**
 * cma_rules_admit() - decide on a connection, and count it against any limit
 * @id: locked; about to connect, or else a request's, which also gets its settings
 *
 * Return: 0; or -EACCES or -ENOMEM, which has been recorded.
 */
int cma_rules_admit(struct cma_id *id)
{
	enum hawser_direction direction = id->passive ? HAWSER_IN : HAWSER_OUT;
	int err = rules_screen_for_host(id);

	if (err || !policy_effects(cma_id_net(id), direction))
		return err;
	return rules_admit(id);
}

static noinline int rules_screen(struct cma_listener *listener, struct cma_request *request,
				 struct policy_memo *memo)
{
	struct subject subject = {
		.memo = memo,
		.direction = HAWSER_IN,
		.net = listener->model.net,
		.owner = &listener->owner,
		.local = request->local,
		.peer = request->peer,
		.ps = listener->model.id.ps,
		.ifindex = request->link.bound_dev_if,
		.device = request->device,
		.rdma_port = request->port ?: rdma_start_port(request->device),
	};
	struct policy_outcome outcome;
	int err;

	subject_follow_path(&subject, request->path, &request->link);
	err = subject_screen(&subject, &outcome);
	return err ? subject_report(&subject, NULL, &outcome, err) : 0;
}

/**
 * cma_rules_screen() - refuse a denied request before it costs its listener anything
 * @listener: the one that would get it
 * @request: complete
 * @memo: zeroed; the request's id may start with it
 *
 * Return: 0, and cma_rules_admit() has the last word; or -EACCES, which has been recorded.
 */
int cma_rules_screen(struct cma_listener *listener, struct cma_request *request,
		     struct policy_memo *memo)
{
	struct net *net = request->link.net;

	if (policy_is_awaited(net))
		return cma_refuse(request, CMA_CAUSE(RULES_AWAITED, -EACCES,
						     .owner = &listener->owner));

	/* The owner in a group, and the RDMA port of some requests, are chosen only later. */
	if (!(policy_effects(net, HAWSER_IN) & BIT(POLICY_DENIES)) ||
	    listener->model.options.reuseport ||
	    (!request->port && request->device->phys_port_cnt > 1))
		return 0;
	return rules_screen(listener, request, memo);
}

/**
 * cma_rules_listen() - give an id that is about to listen its backlog and TOS
 * @id: locked and bound
 *
 * An iWARP adapter takes the TOS of all of a listener's connections from the listener.
 *
 * Return: 0 or -ENOMEM.
 */
int cma_rules_listen(struct cma_id *id)
{
	u32 settings = BIT(HAWSER_SETTING_BACKLOG) | BIT(HAWSER_SETTING_TOS);
	struct policy_outcome outcome;
	struct subject subject;

	if (!(policy_effects(cma_id_net(id), HAWSER_IN) & settings))
		return 0;

	subject_of_id(&subject, id);
	subject.direction = HAWSER_IN;
	subject.peer.family = AF_UNSPEC;
	subject.memo = NULL;
	subject.ifindex = subject.ifindex ?: id->ep.options.ifindex;
	subject_ask(&subject, &outcome, policy_listen);

	settings &= outcome_settings(&outcome);
	if (!settings)
		return 0;
	if (!ruling_get(id))
		return -ENOMEM;
	ruling_take_settings(id, &outcome, settings);
	return 0;
}

/**
 * cma_rules_uncount() - stop counting an id against a limit, as its connect has failed
 * @id: locked
 */
void cma_rules_uncount(struct cma_id *id)
{
	if (!id->ruling)
		return;

	policy_slot_put(id->ruling->slot);
	id->ruling->slot = NULL;
}

/**
 * cma_rules_end() - release what the rules hold for a connection that is over
 * @id: locked, has a ruling, and is still in its former state. Only the first call has any effect
 */
void cma_rules_end(struct cma_id *id)
{
	struct cma_ruling *ruling = id->ruling;

	cma_rules_uncount(id);

	/* A new port that never had a connection would hide the one that the server remembers. */
	if (ruling->port && (ruling->port_inherited || id->state == CMA_CONNECTED)) {
		/* The next id may take the port only from a holder that has ended. */
		WRITE_ONCE(id->connection_ended, true);
		policy_port_keep(cma_id_net(id), ruling->port, saddr_port(cma_src(&id->ep)));
	} else {
		policy_port_free(ruling->port);
	}
	ruling->port = NULL;
}

static void rules_recount_id(struct cma_id *id)
{
	struct policy_outcome outcome;
	struct policy_slot *slot;
	struct subject subject;

	guard(cma_id)(id);
	if (!id->ep.lower || id->state > CMA_CONNECTED || id->connection_ended)
		return;

	subject_of_id(&subject, id);
	slot = id->ruling ? id->ruling->slot : NULL;
	subject_recount(&subject, &outcome, &slot);
	if (!id->ruling && (!slot || !ruling_get(id))) {
		policy_slot_put(slot);
		return;
	}

	id->ruling->slot = slot;
	if (slot)
		ruling_set_verdict(id->ruling, &outcome);
}

/**
 * cma_rules_recount() - count each live connection against the limit that now matches it
 * @net: the namespace whose rules have changed
 *
 * Context: May sleep.
 */
void cma_rules_recount(struct net *net)
{
	struct cma_walk walk = {};
	struct cma_id *id;

	while ((id = cma_walk_next(&walk))) {
		if (net_eq(cma_id_net(id), net))
			rules_recount_id(id);
		cond_resched();
	}
}

/**
 * cma_rules_foresee() - ask what the rules would do to a connection, and count nothing
 * @source: a question about a destination, which cma_source_find() has answered
 * @owner: who would connect. With a uid, its @module is taken for a program's name
 * @outcome: the answer
 */
void cma_rules_foresee(struct cma_source *source, const struct cma_owner *owner,
		       struct policy_outcome *outcome)
{
	struct subject subject = {
		.direction = HAWSER_OUT,
		.net = source->route.link.net,
		.owner = owner,
		.ps = source->filter.ps,
	};

	subject_follow_source(&subject, source);
	subject_ask(&subject, outcome, policy_peek);
}
