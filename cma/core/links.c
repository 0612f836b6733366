// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ports go down and addresses move. This records which ids that cuts off, and
 * has listeners follow their addresses.
 *
 * The notifiers run under RTNL or in atomic context, so they only note that a
 * namespace has changed. One work item then sweeps over the ids, and compares
 * what it finds with what it found before. Setting up a connection pays nothing
 * for this, and the sweep rests long enough that no user can keep it running.
 *
 * The sweep waits for no id. One may be stuck in a command to the very adapter
 * that has failed, while another's address is moving away from that adapter.
 */
#include <linux/hash.h>
#include <linux/inetdevice.h>
#include <linux/netdevice.h>
#include <net/addrconf.h>

#include "core.h"

/* One change brings several notifications, and ib_core's worker has yet to update the GIDs. */
#define SWEEP_SETTLE		(HZ / 20)

/* After a sweep, the next waits for this long, or for this many times as long as it took. */
#define SWEEP_MIN_REST		(HZ / 10)
#define SWEEP_REST_FACTOR	10

/*
 * No notifier says that an IPv6 address has ceased to be tentative, or that TCP has
 * let go of a port. So while a listener is cut off, sweeps repeat ever more slowly.
 */
#define SWEEP_FIRST_RETRY	(HZ / 4)
#define SWEEP_LAST_RETRY	(16 * HZ)

#define SWEEP_MAX_TALLIES	64

/* The ids of one namespace to which the same thing has happened; they share one record. */
struct tally {
	struct net *net;		/* with a reference */
	struct cma_device *dev;		/* likewise */
	u32 port;
	struct cma_fault fault;
	union saddr address;		/* has no port; and no family, for a port that is down */
	u32 nr_ids;
};

static struct {
	spinlock_t lock;		/* guards the rest */
	unsigned long nets;		/* a bit for each changed namespace; some share a bit */
	u64 rests_until;		/* in jiffies */
	bool stopped;
} due = { .lock = __SPIN_LOCK_UNLOCKED(due.lock) };

/* Only the sweep uses this, and a work item does not run twice at once. */
static struct {
	unsigned long retry_delay;
	bool wants_retry;
	unsigned int nr_tallies;
	struct tally tallies[SWEEP_MAX_TALLIES];
} sweep;

static void sweep_run(struct work_struct *work);
static DECLARE_DELAYED_WORK(sweep_work, sweep_run);

static unsigned long net_bit(const struct net *net)
{
	return BIT(hash_ptr(net, ilog2(BITS_PER_LONG)));
}

static void sweep_schedule(unsigned long delay)
{
	s64 rest = due.rests_until - get_jiffies_64();

	lockdep_assert_held(&due.lock);
	if (!due.stopped)
		mod_delayed_work(system_long_wq, &sweep_work, max_t(s64, delay, rest));
}

/* Has the ids of @net, or with NULL all ids, checked soon. Any context will do. */
static void links_changed(const struct net *net)
{
	unsigned long flags;

	spin_lock_irqsave(&due.lock, flags);
	if (!due.nets)
		sweep_schedule(SWEEP_SETTLE);
	due.nets |= net ? net_bit(net) : ULONG_MAX;
	spin_unlock_irqrestore(&due.lock, flags);
}

/*
 * Counts @nr_ids towards a record. @address is NULL for a port that is down. If there
 * is no room, returns false; the caller then leaves the news for the next sweep to find.
 */
static bool tally_add(struct net *net, const struct cma_place *place,
		      const struct cma_fault *fault, const union saddr *address, u32 nr_ids)
{
	struct tally *tally, *end = sweep.tallies + sweep.nr_tallies;
	struct in6_addr host = address ? saddr_host(address) : (struct in6_addr){};

	for (tally = sweep.tallies; tally < end; tally++) {
		struct in6_addr other = saddr_host(&tally->address);

		if (net_eq(tally->net, net) && tally->dev == place->dev &&
		    tally->port == place->port && tally->fault.reason == fault->reason &&
		    tally->fault.ifindex == fault->ifindex &&
		    tally->fault.detail == fault->detail &&
		    (!address || ipv6_addr_equal(&host, &other))) {
			tally->nr_ids += nr_ids;
			return true;
		}
	}
	if (sweep.nr_tallies == SWEEP_MAX_TALLIES) {
		links_changed(net);
		return false;
	}

	sweep.nr_tallies++;
	cma_device_hold(place->dev);
	*tally = (struct tally){ get_net(net), place->dev, place->port, *fault, .nr_ids = nr_ids };
	if (address)
		saddr_init(&tally->address, address->family, &host, 0);
	return true;
}

static void tally_record(struct tally *tally)
{
	struct cma_cause cause = {
		.reason = tally->fault.reason,
		.detail = tally->fault.detail,
		.value = tally->nr_ids,
		.local = &tally->address,
		.ifindex = tally->fault.ifindex,
		.device = tally->dev->ib->name,
		.port = tally->port,
	};

	if (cause.reason == HAWSER_REASON_PORT_DOWN) {
		cause.status = -ENETDOWN;
		cause.other_ifindex = cause.ifindex;
	} else if (cause.reason == HAWSER_REASON_ADDRESS_REMOVED) {
		cause.status = -EADDRNOTAVAIL;
	}
	cma_record(tally->net, NULL, &cause);
	cma_device_put(tally->dev);
	put_net(tally->net);
}

/* A port that goes down is recorded in its device's namespace, even if no id uses it. */
static void sweep_port(struct cma_device *dev, u32 number)
{
	struct cma_device_port *port = cma_device_port(dev, number);
	const struct cma_place place = { dev, number };
	bool down, flapped, news;
	struct cma_fault fault;
	struct net *net;

	scoped_guard(rcu)
		net = maybe_get_net(read_pnet(&dev->ib->coredev.rdma_net));
	if (!net)
		return;

	down = cma_place_is_down(&place, net, &fault);
	if (!down)
		fault = (struct cma_fault){ HAWSER_REASON_PORT_DOWN, 0, "flap" };

	/*
	 * A port may be neither down nor active: its interface is being deleted, or the
	 * driver has yet to report that it is back. A flap then waits for that report.
	 */
	flapped = (down || !port->was_up || cma_place_is_active(&place)) && xchg(&port->failed, 0);
	news = port->was_up && (down || flapped);
	if (!news || tally_add(net, &place, &fault, NULL, 0))
		port->was_up = !down;
	put_net(net);
}

/* Sets @fault for an id that does not listen, and @place, which borrows the id's device. */
static void fault_of_source(struct cma_id *id, struct cma_place *place, struct cma_fault *fault)
{
	*place = (struct cma_place){ id->dev, id->ep.id.port_num, cma_link(&id->ep)->bound_dev_if };
	*fault = (struct cma_fault){};
	if (id->dev && id->state <= CMA_CONNECTED &&
	    !cma_place_is_down(place, cma_id_net(id), fault))
		cma_source_check(id, fault);
}

/**
 * cma_links_describe() - add to a snapshot what is wrong with an id's RDMA port or address
 * @info: the snapshot. A listener that follows its address is shown where it listens now
 * @id: locked
 */
void cma_links_describe(struct cma_id_info *info, struct cma_id *id)
{
	struct cma_listener *listener = cma_follower_of(id);
	struct cma_fault fault;
	struct cma_place place;

	if (!listener) {
		fault_of_source(id, &place, &fault);
		info->fault = fault.reason;
		return;
	}

	cma_listener_examine(listener, &place, &fault);
	info->fault = fault.reason;
	if (!place.dev)
		return;

	cma_name_interface(info->ifname, cma_id_net(id), place.ifindex);
	strscpy(info->device, place.dev->ib->name, sizeof(info->device));
	info->port = place.port;
	info->transport = cma_device_port(place.dev, place.port)->transport->name;
	cma_device_put(place.dev);
}

/* Counts the id if @fault is news. The removal of a device has a record of its own. */
static void sweep_note(struct cma_id *id, const struct cma_place *place,
		       const struct cma_fault *fault)
{
	bool of_port = fault->reason == HAWSER_REASON_PORT_DOWN;

	if (!fault->reason || fault->reason == id->fault || !place->dev ||
	    READ_ONCE(place->dev->removing) ||
	    tally_add(cma_id_net(id), place, fault, of_port ? NULL : cma_src(&id->ep), 1))
		WRITE_ONCE(id->fault, fault->reason);
}

static void sweep_listener(struct cma_id *id, struct cma_listener *listener)
{
	struct cma_fault fault;
	struct cma_place place;
	bool may_move = cma_listener_examine(listener, &place, &fault);

	if (place.dev && READ_ONCE(listener->moved) &&
	    tally_add(cma_id_net(id), &place,
		      &(struct cma_fault){ HAWSER_REASON_LISTENER_MOVED, place.ifindex },
		      cma_src(&id->ep), 1))
		WRITE_ONCE(listener->moved, false);
	sweep_note(id, &place, &fault);
	sweep.wants_retry |= fault.reason != HAWSER_REASON_NONE;

	/*
	 * Moving can block, so the id's own work does it. An id whose own device is going
	 * gets DEVICE_REMOVAL instead.
	 */
	if (may_move && !(id->dev && id->dev == place.dev && READ_ONCE(id->dev->removing)))
		cma_event_post(id, CMA_PENDING_LINKS);
	if (place.dev)
		cma_device_put(place.dev);
}

static void sweep_id(struct cma_id *id)
{
	struct cma_listener *listener;
	struct cma_fault fault;
	struct cma_place place;

	if (!mutex_trylock(&id->state_mutex)) {
		sweep.wants_retry |= READ_ONCE(id->state) == CMA_LISTENING && READ_ONCE(id->fault);
		cma_event_post(id, CMA_PENDING_LINKS);
		return;
	}

	listener = cma_follower_of(id);
	if (listener) {
		sweep_listener(id, listener);
	} else {
		fault_of_source(id, &place, &fault);
		sweep_note(id, &place, &fault);
	}
	mutex_unlock(&id->state_mutex);
}

/* @id is not locked. If it gets its device later than this, it gets it after the change. */
static bool sweep_wants(struct cma_id *id, unsigned long nets)
{
	bool changed = nets & net_bit(cma_id_net(id));
	enum cma_state state = READ_ONCE(id->state);

	if (state == CMA_LISTENING)
		return changed || READ_ONCE(id->fault);
	return changed && state <= CMA_CONNECTED && READ_ONCE(id->dev);
}

static void sweep_all(unsigned long nets)
{
	struct cma_walk walk = {};
	struct cma_device *dev;
	struct cma_id *id;
	u32 port;

	for_each_cma_device(dev)
		rdma_for_each_port(dev->ib, port)
			if (cma_device_port(dev, port)->transport)
				sweep_port(dev, port);

	while ((id = cma_walk_next(&walk))) {
		if (sweep_wants(id, nets))
			sweep_id(id);
		cond_resched();
	}

	for (unsigned int i = 0; i < sweep.nr_tallies; i++)
		tally_record(&sweep.tallies[i]);
	sweep.nr_tallies = 0;
}

static void sweep_run(struct work_struct *work)
{
	u64 now, began = get_jiffies_64();
	unsigned long nets;

	spin_lock_irq(&due.lock);
	nets = due.nets;
	due.nets = 0;
	spin_unlock_irq(&due.lock);

	sweep.wants_retry = false;
	sweep_all(nets);
	sweep.retry_delay = clamp_t(unsigned long, nets ? 0 : 2 * sweep.retry_delay,
				    SWEEP_FIRST_RETRY, SWEEP_LAST_RETRY);

	now = get_jiffies_64();
	spin_lock_irq(&due.lock);
	due.rests_until = now + clamp_t(u64, SWEEP_REST_FACTOR * (now - began), SWEEP_MIN_REST,
					SWEEP_LAST_RETRY);
	if (due.nets || sweep.wants_retry)
		sweep_schedule(due.nets ? SWEEP_SETTLE : sweep.retry_delay);
	spin_unlock_irq(&due.lock);
}

/**
 * cma_links_work() - do for one id what the sweep cannot wait for
 * @id: under neither mutex, with a reference; may be in any state
 *
 * That is to move its listener, or to look at an id that the sweep found locked.
 * Only the sweep records anything, so any news is left for it to find.
 *
 * Context: The id's own work, as this may block for seconds.
 */
void cma_links_work(struct cma_id *id)
{
	struct cma_listener *listener;
	struct cma_fault fault;
	struct cma_place place;
	bool news;

	cma_id_lock(id);
	listener = cma_follower_of(id);
	if (listener) {
		cma_listener_hold(listener);
		cma_listener_examine(listener, &place, &fault);
		if (place.dev)
			cma_device_put(place.dev);
	} else {
		fault_of_source(id, &place, &fault);
	}
	news = fault.reason != id->fault;
	cma_id_unlock(id);

	if (listener) {
		news |= cma_listener_follow(listener, id) || READ_ONCE(listener->moved);
		cma_listener_put(&listener->model);
	}
	if (news)
		links_changed(cma_id_net(id));
}

static void links_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct cma_device *dev = container_of(handler, struct cma_device, events);

	if (event->event == IB_EVENT_PORT_ERR &&
	    rdma_is_port_valid(dev->ib, event->element.port_num))
		WRITE_ONCE(cma_device_port(dev, event->element.port_num)->failed, 1);
	if (event->event == IB_EVENT_PORT_ACTIVE || event->event == IB_EVENT_PORT_ERR ||
	    event->event == IB_EVENT_GID_CHANGE)
		links_changed(NULL);
}

/* Starts to watch the RDMA ports of a new device, which may also be what a listener waits for. */
void cma_links_add_device(struct cma_device *dev)
{
	INIT_IB_EVENT_HANDLER(&dev->events, dev->ib, links_device_event);
	ib_register_event_handler(&dev->events);
	links_changed(NULL);
}

/* Call once @dev is marked as being removed. Listeners that have moved to it then leave it. */
void cma_links_remove_device(struct cma_device *dev)
{
	ib_unregister_event_handler(&dev->events);
	links_changed(NULL);
}

static int links_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);

	if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE)
		links_changed(dev_net(netdev));
	return NOTIFY_DONE;
}

static int links_inet_event(struct notifier_block *block, unsigned long event, void *address)
{
	links_changed(dev_net(((struct in_ifaddr *)address)->ifa_dev->dev));
	return NOTIFY_DONE;
}

static int links_inet6_event(struct notifier_block *block, unsigned long event, void *address)
{
	links_changed(dev_net(((struct inet6_ifaddr *)address)->idev->dev));
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = links_netdev_event };
static struct notifier_block inet_notifier = { .notifier_call = links_inet_event };
static struct notifier_block inet6_notifier = { .notifier_call = links_inet6_event };

/* The ids' own work may still ask for a sweep after this, but then gets none. */
static void sweep_stop(void)
{
	spin_lock_irq(&due.lock);
	due.stopped = true;
	spin_unlock_irq(&due.lock);
	cancel_delayed_work_sync(&sweep_work);
}

int cma_links_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err) {
		sweep_stop();
		return err;
	}

	/* These two fail only for a block that is registered already. */
	register_inetaddr_notifier(&inet_notifier);
	if (IS_ENABLED(CONFIG_IPV6))
		register_inet6addr_notifier(&inet6_notifier);
	return 0;
}

void cma_links_exit(void)
{
	if (IS_ENABLED(CONFIG_IPV6))
		unregister_inet6addr_notifier(&inet6_notifier);
	unregister_inetaddr_notifier(&inet_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
	sweep_stop();
}
