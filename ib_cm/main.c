// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and unloading of ib_cm.ko, its parameters, and the names of its reject reasons. */
#include <linux/module.h>

#include "ibcm.h"

struct ibcm_checks ibcm_checks __read_mostly = {
	.source_qp = true,
	.peer = true,
	.request_gid = true,
	.request_fields = true,
	.stale = true,
};

module_param_named(check_source_qp, ibcm_checks.source_qp, bool, 0644);
MODULE_PARM_DESC(check_source_qp, "Drop a message that does not come from a connection manager's QP");
module_param_named(check_peer, ibcm_checks.peer, bool, 0644);
MODULE_PARM_DESC(check_peer, "Drop a message whose source GID is not that of its connection's peer");
module_param_named(check_request_gid, ibcm_checks.request_gid, bool, 0644);
MODULE_PARM_DESC(check_request_gid, "Reject a RoCE request whose GIDs are not those of its packet");
module_param_named(check_request_fields, ibcm_checks.request_fields, bool, 0644);
MODULE_PARM_DESC(check_request_fields, "Reject a request with a bad transport, MTU or partition");
module_param_named(check_stale, ibcm_checks.stale, bool, 0644);
MODULE_PARM_DESC(check_stale, "End a connection as stale only on the word of its own peer");

const char *__attribute_const__ ibcm_reject_msg(int reason)
{
	static const char * const names[] = {
		[IB_CM_REJ_NO_QP] = "no QP",
		[IB_CM_REJ_NO_EEC] = "no EEC",
		[IB_CM_REJ_NO_RESOURCES] = "no resources",
		[IB_CM_REJ_TIMEOUT] = "timeout",
		[IB_CM_REJ_UNSUPPORTED] = "unsupported",
		[IB_CM_REJ_INVALID_COMM_ID] = "invalid comm ID",
		[IB_CM_REJ_INVALID_COMM_INSTANCE] = "invalid comm instance",
		[IB_CM_REJ_INVALID_SERVICE_ID] = "invalid service ID",
		[IB_CM_REJ_INVALID_TRANSPORT_TYPE] = "invalid transport type",
		[IB_CM_REJ_STALE_CONN] = "stale conn",
		[IB_CM_REJ_RDC_NOT_EXIST] = "RDC not exist",
		[IB_CM_REJ_INVALID_GID] = "invalid GID",
		[IB_CM_REJ_INVALID_LID] = "invalid LID",
		[IB_CM_REJ_INVALID_SL] = "invalid SL",
		[IB_CM_REJ_INVALID_TRAFFIC_CLASS] = "invalid traffic class",
		[IB_CM_REJ_INVALID_HOP_LIMIT] = "invalid hop limit",
		[IB_CM_REJ_INVALID_PACKET_RATE] = "invalid packet rate",
		[IB_CM_REJ_INVALID_ALT_GID] = "invalid alt GID",
		[IB_CM_REJ_INVALID_ALT_LID] = "invalid alt LID",
		[IB_CM_REJ_INVALID_ALT_SL] = "invalid alt SL",
		[IB_CM_REJ_INVALID_ALT_TRAFFIC_CLASS] = "invalid alt traffic class",
		[IB_CM_REJ_INVALID_ALT_HOP_LIMIT] = "invalid alt hop limit",
		[IB_CM_REJ_INVALID_ALT_PACKET_RATE] = "invalid alt packet rate",
		[IB_CM_REJ_PORT_CM_REDIRECT] = "port CM redirect",
		[IB_CM_REJ_PORT_REDIRECT] = "port redirect",
		[IB_CM_REJ_INVALID_MTU] = "invalid MTU",
		[IB_CM_REJ_INSUFFICIENT_RESP_RESOURCES] = "insufficient resp resources",
		[IB_CM_REJ_CONSUMER_DEFINED] = "consumer defined",
		[IB_CM_REJ_INVALID_RNR_RETRY] = "invalid RNR retry",
		[IB_CM_REJ_DUPLICATE_LOCAL_COMM_ID] = "duplicate local comm ID",
		[IB_CM_REJ_INVALID_CLASS_VERSION] = "invalid class version",
		[IB_CM_REJ_INVALID_FLOW_LABEL] = "invalid flow label",
		[IB_CM_REJ_INVALID_ALT_FLOW_LABEL] = "invalid alt flow label",
		[IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED] = "vendor option is not supported",
	};

	if (reason < 0 || reason >= ARRAY_SIZE(names) || !names[reason])
		return "unrecognized reason";
	return names[reason];
}
EXPORT_SYMBOL(ibcm_reject_msg);

/* Stopped in reverse order. A peer's work can still refuse a request, and an id's can free one. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ ibcm_ids_init, ibcm_ids_exit },
	{ ibcm_events_init, ibcm_events_exit },
	{ ibcm_handles_init, ibcm_handles_exit },
	{ ibcm_devices_init, ibcm_devices_exit },
};

static void stop_parts(size_t count)
{
	while (count--)
		parts[count].exit();
}

static int __init ibcm_load(void)
{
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
