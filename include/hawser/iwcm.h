/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What iw_cm.ko offers rdma_cm.ko beyond <rdma/iw_cm.h>. */
#ifndef IWCM_SCOPE_H
#define IWCM_SCOPE_H

#include <rdma/iw_cm.h>

/**
 * struct iwcm_scope - where an id's local address and port belong, and whose it is
 * @net: its namespace, which the caller keeps alive until it destroys the id
 * @memcg: pays for a listener's requests, and is kept alive likewise; may be NULL
 * @ifindex: its interface, or 0 for every interface of the device in @net
 * @any_port: nobody asked for this port, so a connect may use another on the wire
 * @connecting: a connect is about to follow, and a disconnect already counts for it
 * @for_user: the task that connects or accepts may name only its own user's QPs
 */
struct iwcm_scope {
	struct net *net;
	struct mem_cgroup *memcg;
	int ifindex;
	bool any_port;
	bool connecting;
	bool for_user;
};

/* Call before listen, connect or accept. The default is the initial namespace. */
void iwcm_set_scope(struct iw_cm_id *id, const struct iwcm_scope *scope);

/* How many requests a listener has refused for want of room since this was last asked. */
unsigned int iwcm_take_overflow(struct iw_cm_id *id, unsigned int *backlog);

/* Whether a device's connections go through the host's stack, and so can use lo. */
static inline bool iwcm_can_loop_back(const struct ib_device *device)
{
	return device->iw_driver_flags & IW_F_NO_PORT_MAP;
}

#endif
