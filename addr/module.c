// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * hawser_addr.ko. Both ib_cm and rdma_cm need the resolver, and neither can hold
 * it: rdma_cm depends on ib_cm, and may run on the distribution's.
 */
#include <linux/module.h>

#include <hawser/addr.h>

/* The exports stand together here, as the whole of what the other two modules may use. */
#define ADDR_SHARE(function) EXPORT_SYMBOL_NS_GPL(function, HAWSER_ADDR)

ADDR_SHARE(addr_blame_addresses);
ADDR_SHARE(addr_blame_link);
ADDR_SHARE(addr_blame_lost_route);
ADDR_SHARE(addr_blame_way);
ADDR_SHARE(addr_cancel);
ADDR_SHARE(addr_check_request);
ADDR_SHARE(addr_finish);
ADDR_SHARE(addr_is_solicited);
ADDR_SHARE(addr_link_of_local);
ADDR_SHARE(addr_link_of_netdev);
ADDR_SHARE(addr_may_bind_nonlocal);
ADDR_SHARE(addr_port_carries);
ADDR_SHARE(addr_port_gid);
ADDR_SHARE(addr_port_own);
ADDR_SHARE(addr_resolve);
ADDR_SHARE(addr_route_find);
ADDR_SHARE(addr_route_stays);
ADDR_SHARE(addr_watch_start);
ADDR_SHARE(addr_watch_stop);

static int __init addr_module_load(void)
{
	return addr_init();
}
module_init(addr_module_load);

static void __exit addr_module_unload(void)
{
	addr_exit();
}
module_exit(addr_module_unload);

MODULE_DESCRIPTION("Hawser address resolver");
MODULE_VERSION(HAWSER_VERSION);
MODULE_LICENSE("Dual BSD/GPL");
