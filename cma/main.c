// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and unloading of rdma_cm.ko. Of cma/, only this file names a transport or the monitor. */
#include <linux/module.h>

#include "core/core.h"

static int register_transports(void)
{
	cma_transport_register(&ib_glue_ib_transport);
	cma_transport_register(&ib_glue_roce_transport);
	cma_transport_register(&iw_glue_transport);
	return 0;
}

/*
 * The parts are stopped in reverse order. An id that its handler ended may still
 * await teardown on the event queue, which needs every part listed before that.
 * ib_core removes a device from its clients in reverse order too, and the client
 * of ib_glue_init() must keep a device until the ids on it have gone.
 */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ cma_id_cache_init, cma_id_cache_exit },
	{ cma_registry_init },
	{ cma_sysctl_init, cma_sysctl_exit },
	{ cma_stats_init, cma_stats_exit },
	{ cma_journals_init, cma_journals_exit },
	{ cma_port_tables_init, cma_port_tables_exit },
	{ policy_init, policy_exit },
	{ ib_glue_init, ib_glue_exit },
	{ register_transports },
	{ monitor_init, monitor_exit },
	{ cma_event_queue_init, cma_event_queue_exit },
	{ cma_links_init, cma_links_exit },
	{ cma_hotplug_init, cma_hotplug_exit },
	{ cma_configfs_init, cma_configfs_exit },
};

static void stop_parts(size_t count)
{
	while (count--)
		if (parts[count].exit)
			parts[count].exit();
}

static int __init rdma_cm_load(void)
{
	if (!ID_LAYOUT_KNOWN)
		pr_notice("rdma_cm: built without ib_core's type information, so ids are not listed\n");

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init();

		if (err) {
			stop_parts(i);
			return err;
		}
	}
	return 0;
}
module_init(rdma_cm_load);

static void __exit rdma_cm_unload(void)
{
	stop_parts(ARRAY_SIZE(parts));
}
module_exit(rdma_cm_unload);

MODULE_DESCRIPTION("Hawser RDMA connection manager");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_IMPORT_NS(HAWSER_ADDR);
