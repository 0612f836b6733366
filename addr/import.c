// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Takes the resolver's place in rdma_cm.ko when it is a module of its own. That
 * module is loaded first and unloaded last, so rdma_cm has nothing to start or stop.
 */
#include <linux/module.h>

#include <hawser/addr.h>

int addr_init(void)
{
	return 0;
}

void addr_exit(void)
{
}

MODULE_IMPORT_NS(HAWSER_ADDR);
