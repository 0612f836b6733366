/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the two halves of the iWARP transport share. */
#ifndef IWCM_TRANSPORT_H
#define IWCM_TRANSPORT_H

#include <hawser/transport.h>

#include "scope.h"

/* The context of @id is its endpoint or, for a new request, the listen point. */
int iwarp_handle_event(struct iw_cm_id *id, struct iw_cm_event *event);

#endif
