/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a consumer can set on an id, and read back. The id is locked. */
#ifndef CMA_OPTIONS_H
#define CMA_OPTIONS_H

#include "id.h"

int cma_option_read(struct cma_id *id, enum hawser_option option, u32 *value);
void cma_options_fix_timeouts(struct cma_id *id);
void cma_options_inherit(struct cma_id *id, const struct cma_id *listener,
			 const struct cma_request *request);

#endif /* CMA_OPTIONS_H */
