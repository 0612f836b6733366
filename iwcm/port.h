/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The parts of iw_cm.ko that deal with the host's TCP stack: its ports and its sockets. */
#ifndef IWCM_PORT_H
#define IWCM_PORT_H

#include <linux/jiffies.h>
#include <linux/sched.h>

#include <hawser/sockaddr.h>

#include "id.h"

/* Jiffies until a connect's deadline: 0 once it has passed, or MAX_SCHEDULE_TIMEOUT. */
static inline long iwcm_time_left(const struct iwcm_id *iwid)
{
	if (!iwid->scope.has_deadline)
		return MAX_SCHEDULE_TIMEOUT;
	return max_t(long, iwid->scope.deadline - jiffies, 0);
}

/* downcall.c */
int iwcm_downcall_listen(struct iwcm_id *iwid, int backlog);
int iwcm_downcall_connect(struct iwcm_id *iwid, struct iw_cm_conn_param *param);

/* port.c */
int iwcm_port_claim(struct iwcm_id *iwid, bool listen);
bool iwcm_port_leave_to_tcp(struct iwcm_id *iwid, int err);
bool iwcm_port_leave_lo(struct iwcm_id *iwid, int err);
void iwcm_port_inherit(struct iwcm_id *iwid, struct iwcm_id *listener);
void iwcm_port_release(struct iwcm_id *iwid);

/* reserve.c */
bool iwcm_reserve_is_waived(u16 port);
int iwcm_reserve(struct iwcm_id *iwid, int ifindex, bool listen);
int iwcm_reserve_probe(struct net *net, const union saddr *addr, int ifindex);
struct iwcm_reservation *iwcm_reserve_get(struct iwcm_reservation *reservation);
void iwcm_reserve_put(struct iwcm_reservation *reservation);
int iwcm_reserve_init(void);
void iwcm_reserve_exit(void);

#endif /* IWCM_PORT_H */
