// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and unloading of ib_cm.ko, and its parameters. */
#include <linux/module.h>

#include "ibcm.h"

const struct hawser_ib_cm hawser_ib_cm = {
	.abi = HAWSER_IB_CM_ABI,
	.request_sender = ibcm_request_sender,
	.observe_unheard = ibcm_unheard_observe,
	.keep_alive = ibcm_keep_alive,
	.ping = ibcm_ping,
};
EXPORT_SYMBOL_GPL(hawser_ib_cm);

struct ibcm_checks ibcm_checks __read_mostly = {
	.source_qp = true,
	.peer = true,
	.request_gid = true,
	.request_fields = true,
	.stale = true,
	.random_ids = true,
};

module_param_named(check_source_qp, ibcm_checks.source_qp, bool, 0644);
MODULE_PARM_DESC(check_source_qp, "Drop a message that does not come from a connection manager's QP");
module_param_named(check_peer, ibcm_checks.peer, bool, 0644);
MODULE_PARM_DESC(check_peer, "Drop a message whose source GID is not that of its connection's peer");
module_param_named(check_request_gid, ibcm_checks.request_gid, bool, 0644);
MODULE_PARM_DESC(check_request_gid, "Reject a RoCE request whose GIDs are not those of its packet");
module_param_named(check_request_fields, ibcm_checks.request_fields, bool, 0644);
MODULE_PARM_DESC(check_request_fields, "Reject a request with a bad transport type or MTU");
module_param_named(check_stale, ibcm_checks.stale, bool, 0644);
MODULE_PARM_DESC(check_stale, "End a connection as stale only on the word of its own peer");
module_param_named(random_ids, ibcm_checks.random_ids, bool, 0644);
MODULE_PARM_DESC(random_ids, "Make communication IDs unpredictable, instead of consecutive");

static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ ibcm_ids_init, ibcm_ids_exit },
	{ ibcm_events_init, ibcm_events_exit },
	{ ibcm_capture_init, ibcm_capture_exit },
	{ ibcm_handles_init, ibcm_handles_exit },
	{ ibcm_keepalive_init, ibcm_keepalive_exit },
	{ ibcm_devices_init, ibcm_devices_exit },
};

static void stop_parts(size_t count)
{
	while (count--)
		parts[count].exit();
}

static int __init ibcm_load(void)
{
	ibcm_reject_names_init();

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = parts[i].init();

		if (err) {
			stop_parts(i);
			return err;
		}
	}
	return 0;
}
module_init(ibcm_load);

static void __exit ibcm_unload(void)
{
	stop_parts(ARRAY_SIZE(parts));
}
module_exit(ibcm_unload);

MODULE_DESCRIPTION("Hawser InfiniBand and RoCE connection manager");
MODULE_VERSION(HAWSER_VERSION);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_IMPORT_NS(HAWSER_ADDR);
