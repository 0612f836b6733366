/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* DEVICE_REMOVAL. */
#ifndef CMA_REMOVAL_H
#define CMA_REMOVAL_H

#include "device.h"

void cma_removal_run(struct cma_device *dev);

#endif /* CMA_REMOVAL_H */
