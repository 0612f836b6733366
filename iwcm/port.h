/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Sharing one port space with the host's TCP stack. */
#ifndef IWCM_PORT_H
#define IWCM_PORT_H

#include <hawser/sockaddr.h>

#include "endpoint.h"

/* port.c */
int iwcm_port_claim(struct iwcm_ep *ep, bool listen);
bool iwcm_port_leave_to_tcp(struct iwcm_ep *ep, int err);
bool iwcm_port_leave_lo(struct iwcm_ep *ep, int err);
void iwcm_port_inherit(struct iwcm_ep *ep, struct iwcm_ep *listener);
void iwcm_port_release(struct iwcm_ep *ep);

/* reserve.c */
int iwcm_reserve(struct iwcm_ep *ep, int ifindex, bool listen);
struct iwcm_reservation *iwcm_reserve_get(struct iwcm_reservation *reservation);
void iwcm_reserve_put(struct iwcm_reservation *reservation);
int iwcm_reserve_init(void);
void iwcm_reserve_exit(void);

#endif
