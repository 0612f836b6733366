// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The one file that reaches into Hawser's ib_cm: 65,536 real objects would take minutes. */
#include "../../../ib_cm/ibcm.h"
#include "bare.h"

/* To the device of @cm_id, which cannot be removed until as much has been taken off again. */
void bare_ballast_add(struct ib_cm_id *cm_id, enum bare_ballast ballast, int amount)
{
	struct ibcm_device *dev = ibcm_id_of(cm_id)->dev;

	if (ballast == BARE_PEERS) {
		spin_lock_irq(&dev->lock);
		dev->nr_peers += amount;
		spin_unlock_irq(&dev->lock);
	} else if (ballast == BARE_PARKED) {
		atomic_add(amount, &dev->parked);
	} else if (ballast == BARE_LINGERING_DREQ) {
		atomic_add(amount, &dev->lingering[IBCM_LINGER_DREQ]);
	} else {
		atomic_add(amount, &dev->lingering[IBCM_LINGER_REQ]);
	}
}
