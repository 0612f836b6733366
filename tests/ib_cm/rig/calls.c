// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that call ib_cm. "id" names the slot of the id to call it with. */
#include <linux/inet.h>
#include <rdma/ib_cache.h>

#include "rig.h"

/* The MAC address that a RoCE path names. */
static const u8 next_hop[ETH_ALEN] = { 2, 0, 0, 0, 0, 2 };

/* All private data and additional information is the start of this: 1, 2, 3... */
static u8 counting[U8_MAX];

/* The buffer for a length, which is NULL if the command says "null". */
static void *bytes(void)
{
	if (!counting[0])
		for (int i = 0; i < sizeof(counting); i++)
			counting[i] = i + 1;
	return rig_number("null") ? NULL : counting;
}

/* A field of another path than the primary is the primary's unless it is given. */
static const char *path_field(const char *prefix, const char *field)
{
	static char name[32];

	if (!*prefix)
		return field;
	snprintf(name, sizeof(name), "%s%s", prefix, field);
	return rig_text(name) ? name : field;
}

static u64 path_number(const char *prefix, const char *field)
{
	return rig_number(path_field(prefix, field));
}

static void path_gid(const char *prefix, const char *field, union ib_gid *gid)
{
	WARN_ON(!in6_pton(rig_text(path_field(prefix, field)) ?: "", -1, gid->raw, -1, NULL));
}

/* Fills in @path and returns it, if the argument @wanted is not 0. */
static struct sa_path_rec *path_of(const char *wanted, const char *prefix, struct sa_path_rec *path)
{
	if (!rig_number(wanted))
		return NULL;

	*path = (struct sa_path_rec){
		.rec_type = path_number(prefix, "type"),
		.flow_label = cpu_to_be32(path_number(prefix, "flow")),
		.hop_limit = path_number(prefix, "hops"),
		.traffic_class = path_number(prefix, "class"),
		.pkey = cpu_to_be16(path_number(prefix, "pkey")),
		.sl = path_number(prefix, "sl"),
		.mtu = path_number(prefix, "mtu"),
		.rate = path_number(prefix, "rate"),
		.packet_life_time = path_number(prefix, "life"),
	};
	path_gid(prefix, "sgid", &path->sgid);
	path_gid(prefix, "dgid", &path->dgid);
	sa_path_set_slid(path, path_number(prefix, "slid"));
	sa_path_set_dlid(path, path_number(prefix, "dlid"));
	if (sa_path_is_roce(path)) {
		sa_path_set_dmac(path, (u8 *)next_hop);
		path->roce.route_resolved = rig_number("resolved");
	}
	return path;
}

/* With a reference, if "gid_port" names a port that has the source of @path; else NULL. */
static const struct ib_gid_attr *source_of(struct sa_path_rec *path)
{
	const struct ib_gid_attr *gid;

	if (!path)
		return NULL;
	gid = rdma_find_gid_by_port(rig_device, &path->sgid, sa_conv_pathrec_to_gid_type(path),
				    rig_number("gid_port"), NULL);
	return IS_ERR(gid) ? NULL : gid;
}

static struct rdma_ucm_ece ece(void)
{
	return (struct rdma_ucm_ece){ rig_number("vendor"), rig_number("modifier") };
}

static int call_listen(struct ib_cm_id *id)
{
	return ib_cm_listen(id, cpu_to_be64(rig_number("service")));
}

static int call_req(struct ib_cm_id *id)
{
	static struct sa_path_rec paths[4];
	struct ib_cm_req_param param = {
		.primary_path = path_of("path", "", &paths[0]),
		.primary_path_inbound = path_of("inbound", "in_", &paths[1]),
		.primary_path_outbound = path_of("outbound", "out_", &paths[2]),
		.alternate_path = path_of("alternate", "alt_", &paths[3]),
		.service_id = cpu_to_be64(rig_number("service")),
		.qp_num = rig_number("qpn"),
		.qp_type = rig_number("qp_type"),
		.starting_psn = rig_number("psn"),
		.private_data = bytes(),
		.private_data_len = rig_number("data"),
		.responder_resources = rig_number("resources"),
		.initiator_depth = rig_number("depth"),
		.remote_cm_response_timeout = rig_number("remote_timeout"),
		.flow_control = rig_number("flow_control"),
		.local_cm_response_timeout = rig_number("local_timeout"),
		.retry_count = rig_number("retry"),
		.rnr_retry_count = rig_number("rnr"),
		.max_cm_retries = rig_number("repeats"),
		.srq = rig_number("srq"),
		.ece = ece(),
	};
	int err;

	param.ppath_sgid_attr = source_of(param.primary_path);
	err = ib_send_cm_req(id, &param);
	if (param.ppath_sgid_attr)
		rdma_put_gid_attr(param.ppath_sgid_attr);
	return err;
}

static int call_rep(struct ib_cm_id *id)
{
	struct ib_cm_rep_param param = {
		.qp_num = rig_number("qpn"),
		.starting_psn = rig_number("psn"),
		.private_data = bytes(),
		.private_data_len = rig_number("data"),
		.responder_resources = rig_number("resources"),
		.initiator_depth = rig_number("depth"),
		.failover_accepted = rig_number("failover"),
		.flow_control = rig_number("flow_control"),
		.rnr_retry_count = rig_number("rnr"),
		.srq = rig_number("srq"),
		.ece = ece(),
	};

	return ib_send_cm_rep(id, &param);
}

static int call_rtu(struct ib_cm_id *id)
{
	return ib_send_cm_rtu(id, bytes(), rig_number("data"));
}

static int call_mra(struct ib_cm_id *id)
{
	return ib_send_cm_mra(id, rig_number("timeout"), bytes(), rig_number("data"));
}

static int call_rej(struct ib_cm_id *id)
{
	return ib_send_cm_rej(id, rig_number("reason"), bytes(), rig_number("ari"), bytes(),
			      rig_number("data"));
}

static int call_dreq(struct ib_cm_id *id)
{
	return ib_send_cm_dreq(id, bytes(), rig_number("data"));
}

static int call_drep(struct ib_cm_id *id)
{
	return ib_send_cm_drep(id, bytes(), rig_number("data"));
}

static int call_sidr_req(struct ib_cm_id *id)
{
	struct sa_path_rec path;
	struct ib_cm_sidr_req_param param = {
		.path = path_of("path", "", &path),
		.service_id = cpu_to_be64(rig_number("service")),
		.timeout_ms = rig_number("timeout_ms"),
		.private_data = bytes(),
		.private_data_len = rig_number("data"),
		.max_cm_retries = rig_number("repeats"),
	};
	int err;

	param.sgid_attr = source_of(param.path);
	err = ib_send_cm_sidr_req(id, &param);
	if (param.sgid_attr)
		rdma_put_gid_attr(param.sgid_attr);
	return err;
}

static int call_sidr_rep(struct ib_cm_id *id)
{
	struct ib_cm_sidr_rep_param param = {
		.qp_num = rig_number("qpn"),
		.qkey = rig_number("qkey"),
		.status = rig_number("status"),
		.info = bytes(),
		.info_length = rig_number("info"),
		.private_data = bytes(),
		.private_data_len = rig_number("data"),
		.ece = ece(),
	};

	return ib_send_cm_sidr_rep(id, &param);
}

static int call_notify(struct ib_cm_id *id)
{
	return ib_cm_notify(id, rig_number("event"));
}

/* As SRP does when a REJ redirects it. */
static int call_redirect(struct ib_cm_id *id)
{
	id->remote_cm_qpn = rig_number("qp");
	return 0;
}

static const struct {
	const char *name;
	int (*call)(struct ib_cm_id *id);
} plain_calls[] = {
	{ "listen", call_listen },
	{ "req", call_req },
	{ "rep", call_rep },
	{ "rtu", call_rtu },
	{ "mra", call_mra },
	{ "prepare_mra", ib_prepare_cm_mra },
	{ "rej", call_rej },
	{ "dreq", call_dreq },
	{ "drep", call_drep },
	{ "sidr_req", call_sidr_req },
	{ "sidr_rep", call_sidr_rep },
	{ "notify", call_notify },
	{ "redirect", call_redirect },
};

static __printf(2, 3) int say_result(int result, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	spin_lock_irq(&rig_lock);
	rig_say("result %d %pV\n", result, &(struct va_format){ format, &values });
	spin_unlock_irq(&rig_lock);
	va_end(values);
	return 0;
}

/* Fields that ib_cm leaves alone show as 0. */
static int call_qp_attr(struct ib_cm_id *id)
{
	struct ib_qp_attr attr = { .qp_state = rig_number("state") };
	int mask = 0, err = ib_cm_init_qp_attr(id, &attr, &mask);

	if (err)
		return say_result(err, "%s", "");

	spin_lock_irq(&rig_lock);
	rig_say("result 0 mask=%#x", mask);
	if (mask & IB_QP_PORT)
		rig_say(" port=%u pkey_index=%u access=%#x", attr.port_num, attr.pkey_index,
			attr.qp_access_flags);
	if (mask & IB_QP_AV) {
		rig_say(" mtu=%u qpn=%#x psn=%#x resources=%u rnr_timer=%u", attr.path_mtu,
			attr.dest_qp_num, attr.rq_psn, attr.max_dest_rd_atomic, attr.min_rnr_timer);
		rig_say_av("", &attr.ah_attr);
	}
	if (mask & IB_QP_SQ_PSN)
		rig_say(" psn=%#x retry=%u rnr=%u depth=%u timeout=%u", attr.sq_psn, attr.retry_cnt,
			attr.rnr_retry, attr.max_rd_atomic, attr.timeout);
	if (mask & IB_QP_ALT_PATH) {
		rig_say(" alt_port_num=%u alt_pkey_index=%u alt_timeout=%u", attr.alt_port_num,
			attr.alt_pkey_index, attr.alt_timeout);
		rig_say_av("alt_", &attr.alt_ah_attr);
	}
	if (mask & IB_QP_PATH_MIG_STATE)
		rig_say(" migration=%u", attr.path_mig_state);
	rig_say("\n");
	spin_unlock_irq(&rig_lock);
	return 0;
}

static int other_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	return -EINVAL;
}

static int keep(struct ib_cm_id *id)
{
	int slot;

	if (IS_ERR(id))
		return say_result(PTR_ERR(id), "%s", "");

	spin_lock_irq(&rig_lock);
	slot = rig_slot_add(id);
	spin_unlock_irq(&rig_lock);
	if (slot >= 0)
		return say_result(0, "slot=%d", slot);
	ib_destroy_cm_id(id);
	return slot;
}

/* An error is the command's fault. What ib_cm returns is in the report. */
int rig_call(const char *command)
{
	struct ib_cm_id *id = rig_slot_id(rig_number("id"));

	if (!strcmp(command, "create"))
		return keep(ib_create_cm_id(rig_device, rig_handler, &rig_verdict));
	if (!strcmp(command, "share"))
		return keep(ib_cm_insert_listen(rig_device,
						rig_number("other") ? other_handler : rig_handler,
						cpu_to_be64(rig_number("service"))));
	if (!strcmp(command, "reject_msg"))
		return say_result(0, "%s", ibcm_reject_msg(rig_number("reason")));
	if (!strcmp(command, "verdict")) {
		WRITE_ONCE(rig_verdict, -(int)rig_number("errno"));
		return 0;
	}

	if (!id)
		return -ENOENT;
	if (!strcmp(command, "destroy")) {
		rig_slot_destroy(rig_number("id"));
		return 0;
	}
	if (!strcmp(command, "fields"))
		return say_result(0, "service=%#llx remote_id=%#x cm_qpn=%u",
				  be64_to_cpu(id->service_id), be32_to_cpu(id->remote_id),
				  id->remote_cm_qpn);
	if (!strcmp(command, "qp_attr"))
		return call_qp_attr(id);
	for (int i = 0; i < ARRAY_SIZE(plain_calls); i++)
		if (!strcmp(command, plain_calls[i].name))
			return say_result(plain_calls[i].call(id), "%s", "");
	return -EINVAL;
}
