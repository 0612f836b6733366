/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The former name of struct iwcm_id. Delete this header with its last user. */
#include "id.h"

#define iwcm_ep iwcm_id
