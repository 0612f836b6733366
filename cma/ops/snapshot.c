// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Copies of an id, for the monitor. */
#include <linux/pid.h>

#include "ops.h"

static s64 snapshot_option(struct cma_id *id, enum hawser_option option)
{
	u32 value;

	if (cma_option_read(id, option, &value) || value == HAWSER_BACKLOG_UNLIMITED)
		return CMA_INFO_ABSENT;
	return value;
}

/* Takes a snapshot of a locked id. The caller releases the owner's pid with put_pid(). */
void cma_id_info_init(struct cma_id_info *info, struct cma_id *id)
{
	struct cma_endpoint *ep = &id->ep;

	lockdep_assert_held(&id->state_mutex);

	*info = (struct cma_id_info){
		.cookie = id->entry.cookie,
		.netns = cma_id_net(id)->ns.inum,
		.passive = id->passive,
		.state = cma_state_name(id->state),
		.age_ms = cma_stats_age_ms(id),
		.local = *cma_src(ep),
		.ps = ep->id.ps,
		.qp_type = ep->id.qp_type,
		.qpn = ep->restrack.qpn,
		.peer_qpn = cma_qp_peer_number(id),
		.mtu = max_t(s64, snapshot_option(id, HAWSER_OPT_MTU), 0),
		.reason = READ_ONCE(id->reason),
		.tos = snapshot_option(id, HAWSER_OPT_TOS),
		.wire_port = snapshot_option(id, HAWSER_OPT_WIRE_PORT),
		.backlog = snapshot_option(id, HAWSER_OPT_BACKLOG),
		.pending = snapshot_option(id, HAWSER_OPT_PENDING),
	};
	if (id->ruling)
		info->rules = id->ruling->outcome;
	if (cma_has_peer(ep))
		info->peer = *cma_dst(ep);
	cma_name_interface(info->ifname, cma_id_net(id),
			   cma_link(ep)->bound_dev_if ?: ep->options.ifindex);
	cma_owner_info_init(&info->owner, &id->owner);
	if (ep->id.device) {
		strscpy(info->device, ep->id.device->name, sizeof(info->device));
		info->port = ep->id.port_num;
		info->transport = ep->transport->name;
	}
}

/**
 * cma_observe() - show an event to an observer
 * @observer: from cma_observer_of()
 * @id: locked
 * @event: already applied to the id
 */
void cma_observe(const struct cma_observer *observer, struct cma_id *id,
		 const struct rdma_cm_event *event)
{
	struct cma_id_info info;

	cma_id_info_init(&info, id);
	observer->event(cma_id_net(id), &info, event);
	put_pid(info.owner.pid);
}
