/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What iw_cm.ko offers rdma_cm.ko beyond <rdma/iw_cm.h>. */
#ifndef HAWSER_IWCM_H
#define HAWSER_IWCM_H

#include <rdma/iw_cm.h>

#include <hawser/sockaddr.h>

/**
 * struct iwcm_scope - what a client knows of an id that struct iw_cm_id cannot say
 * @net: the id's namespace, which the caller keeps alive until it destroys the id
 * @memcg: pays for a listener's requests, and is kept alive likewise; may be NULL
 * @deadline: the time in jiffies at which iw_cm_connect() gives up, with -ETIMEDOUT
 * @ifindex: the id's interface, or 0 for every interface of the device in @net
 * @has_deadline: @deadline is set
 * @any_port: nobody asked for the id's port, so a connect may use another on the wire
 * @connecting: a connect is about to follow, and a disconnect already counts for it
 * @restarted: a signal has interrupted an earlier connect between the same addresses
 * @for_user: the task that connects or accepts may name only its own user's QPs
 */
struct iwcm_scope {
	struct net *net;
	struct mem_cgroup *memcg;
	unsigned long deadline;
	int ifindex;
	bool has_deadline;
	bool any_port;
	bool connecting;
	bool restarted;
	bool for_user;
};

/* Each of these has kernel-doc where it is defined. */
void iwcm_set_scope(struct iw_cm_id *id, const struct iwcm_scope *scope);
unsigned int iwcm_take_overflow(struct iw_cm_id *id, unsigned int *backlog);
void iwcm_lend_qp(struct iw_cm_id *id, struct ib_qp *qp);
int iwcm_disconnect_begin(struct iw_cm_id *cm_id, bool abrupt);
void iwcm_disconnect_finish(struct iw_cm_id *cm_id, bool wait);
bool iwcm_source_clashes(struct ib_device *device, struct net *net, const union saddr *source,
			 int ifindex);

/**
 * iwcm_can_loop_back() - whether a device can connect to 127.0.0.1 and ::1
 * @device: an iWARP device
 *
 * Return: true if all the device's traffic goes through the host's stack, as siw's does.
 */
static inline bool iwcm_can_loop_back(const struct ib_device *device)
{
	return device->iw_driver_flags & IW_F_NO_PORT_MAP;
}

#endif /* HAWSER_IWCM_H */
