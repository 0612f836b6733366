// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The messages that iwpmd sends to the kernel, checked here and nowhere else. */

#include <linux/module.h>
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "mapper.h"

/* The size of the largest message's attribute table. */
#define IWCM_RECEIVE_ATTRS	IWPM_NLA_RQUERY_MAPPING_MAX

#define IWCM_U16	{ .type = NLA_U16 }
#define IWCM_U32	{ .type = NLA_U32 }
#define IWCM_NAME	{ .type = NLA_STRING, .len = IWPM_ULIBNAME_SIZE }
#define IWCM_ADDR	NLA_POLICY_VALIDATE_FN(NLA_BINARY, iwcm_receive_check_addr)

static int iwcm_receive_check_addr(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	const union saddr *addr = nla_data(attr);

	if (nla_len(attr) < sizeof(struct sockaddr_storage))
		return -EINVAL;
	return addr->family == AF_INET || addr->family == AF_INET6 ? 0 : -EAFNOSUPPORT;
}

static int iwcm_receive_daemon(struct iwcm_daemon *daemon, u32 portid,
			       const struct nlattr *version)
{
	daemon->portid = portid;
	daemon->version = min_t(u16, nla_get_u16(version), IWPM_UABI_VERSION);
	return daemon->version < IWPM_UABI_VERSION_MIN ? -EPROTONOSUPPORT : 0;
}

static int iwcm_receive_greeting(struct nlattr **attrs, u32 portid)
{
	struct iwcm_answer answer = {
		.op = RDMA_NL_IWPM_REG_PID,
		.seq = nla_get_u32(attrs[IWPM_NLA_RREG_PID_SEQ]),
		.error = nla_get_u16(attrs[IWPM_NLA_RREG_PID_ERR]),
	};
	struct iwcm_daemon daemon;

	if (iwcm_receive_daemon(&daemon, portid, attrs[IWPM_NLA_RREG_ULIB_VER]) ||
	    nla_strcmp(attrs[IWPM_NLA_RREG_ULIB_NAME], IWCM_MAPPER_LIBRARY))
		answer.error = IWPM_USER_LIB_INFO_ERR;
	if (!answer.error)
		answer.daemon = &daemon;
	iwcm_mapper_answer(&answer);
	return 0;
}

static int iwcm_receive_listener(struct nlattr **attrs, u32 portid)
{
	iwcm_mapper_answer(&(struct iwcm_answer){
		.op = RDMA_NL_IWPM_ADD_MAPPING,
		.seq = nla_get_u32(attrs[IWPM_NLA_RMANAGE_MAPPING_SEQ]),
		.error = nla_get_u16(attrs[IWPM_NLA_RMANAGE_MAPPING_ERR]),
		.local = nla_data(attrs[IWPM_NLA_RMANAGE_MAPPED_LOC_ADDR]),
	});
	return 0;
}

static int iwcm_receive_connection(struct nlattr **attrs, u32 portid)
{
	iwcm_mapper_answer(&(struct iwcm_answer){
		.op = RDMA_NL_IWPM_QUERY_MAPPING,
		.seq = nla_get_u32(attrs[IWPM_NLA_RQUERY_MAPPING_SEQ]),
		.error = nla_get_u16(attrs[IWPM_NLA_RQUERY_MAPPING_ERR]),
		.local = nla_data(attrs[IWPM_NLA_RQUERY_MAPPED_LOC_ADDR]),
		.remote = nla_data(attrs[IWPM_NLA_RQUERY_MAPPED_REM_ADDR]),
	});
	return 0;
}

static int iwcm_receive_peer(struct nlattr **attrs, u32 portid)
{
	return iwcm_peers_add(nla_data(attrs[IWPM_NLA_RQUERY_MAPPED_LOC_ADDR]),
			      nla_data(attrs[IWPM_NLA_RQUERY_MAPPED_REM_ADDR]),
			      nla_data(attrs[IWPM_NLA_RQUERY_REMOTE_ADDR]));
}

static int iwcm_receive_error(struct nlattr **attrs, u32 portid)
{
	iwcm_mapper_answer(&(struct iwcm_answer){
		.op = RDMA_NL_IWPM_HANDLE_ERR,
		.seq = nla_get_u32(attrs[IWPM_NLA_ERR_SEQ]),
		.error = nla_get_u16(attrs[IWPM_NLA_ERR_CODE]) ?: IWPM_INVALID_NLMSG_ERR,
	});
	return 0;
}

static int iwcm_receive_restart(struct nlattr **attrs, u32 portid)
{
	struct iwcm_daemon daemon;

	if (iwcm_receive_daemon(&daemon, portid, attrs[IWPM_NLA_MAPINFO_ULIB_VER]) ||
	    nla_strcmp(attrs[IWPM_NLA_MAPINFO_ULIB_NAME], IWCM_MAPPER_LIBRARY))
		return -EPROTONOSUPPORT;
	iwcm_mapper_restarted(&daemon);
	return 0;
}

static int iwcm_receive_hello(struct nlattr **attrs, u32 portid)
{
	struct iwcm_daemon daemon;

	return iwcm_receive_daemon(&daemon, portid, attrs[IWPM_NLA_HELLO_ABI_VERSION]) ?:
	       iwcm_send_hello(&daemon);
}

static const struct nla_policy iwcm_greeting_policy[] = {
	[IWPM_NLA_RREG_PID_SEQ] = IWCM_U32,
	[IWPM_NLA_RREG_IBDEV_NAME] = IWCM_NAME,
	[IWPM_NLA_RREG_ULIB_NAME] = IWCM_NAME,
	[IWPM_NLA_RREG_ULIB_VER] = IWCM_U16,
	[IWPM_NLA_RREG_PID_ERR] = IWCM_U16,
};

static const struct nla_policy iwcm_listener_policy[] = {
	[IWPM_NLA_RMANAGE_MAPPING_SEQ] = IWCM_U32,
	[IWPM_NLA_RMANAGE_ADDR] = IWCM_ADDR,
	[IWPM_NLA_RMANAGE_MAPPED_LOC_ADDR] = IWCM_ADDR,
	[IWPM_NLA_RMANAGE_MAPPING_ERR] = IWCM_U16,
};

static const struct nla_policy iwcm_connection_policy[] = {
	[IWPM_NLA_RQUERY_MAPPING_SEQ] = IWCM_U32,
	[IWPM_NLA_RQUERY_LOCAL_ADDR] = IWCM_ADDR,
	[IWPM_NLA_RQUERY_REMOTE_ADDR] = IWCM_ADDR,
	[IWPM_NLA_RQUERY_MAPPED_LOC_ADDR] = IWCM_ADDR,
	[IWPM_NLA_RQUERY_MAPPED_REM_ADDR] = IWCM_ADDR,
	[IWPM_NLA_RQUERY_MAPPING_ERR] = IWCM_U16,
};

static const struct nla_policy iwcm_error_policy[] = {
	[IWPM_NLA_ERR_SEQ] = IWCM_U32,
	[IWPM_NLA_ERR_CODE] = IWCM_U16,
};

static const struct nla_policy iwcm_restart_policy[] = {
	[IWPM_NLA_MAPINFO_ULIB_NAME] = IWCM_NAME,
	[IWPM_NLA_MAPINFO_ULIB_VER] = IWCM_U16,
};

static const struct nla_policy iwcm_count_policy[] = {
	[IWPM_NLA_MAPINFO_SEQ] = IWCM_U32,
	[IWPM_NLA_MAPINFO_SEND_NUM] = IWCM_U32,
	[IWPM_NLA_MAPINFO_ACK_NUM] = IWCM_U32,
};

static const struct nla_policy iwcm_hello_policy[] = {
	[IWPM_NLA_HELLO_ABI_VERSION] = IWCM_U16,
};

static int iwcm_receive_count(struct nlattr **attrs, u32 portid)
{
	u32 sent = nla_get_u32(attrs[IWPM_NLA_MAPINFO_SEND_NUM]);
	u32 taken = nla_get_u32(attrs[IWPM_NLA_MAPINFO_ACK_NUM]);

	if (taken < sent)
		pr_warn_ratelimited(KBUILD_MODNAME ": iwpmd took back %u of %u mappings\n",
				    taken, sent);
	return 0;
}

static const struct iwcm_message {
	int (*handle)(struct nlattr **attrs, u32 portid);
	const struct nla_policy *policy;
	int attr_count;
} iwcm_messages[RDMA_NL_IWPM_NUM_OPS] = {
	[RDMA_NL_IWPM_REG_PID] = {
		iwcm_receive_greeting, iwcm_greeting_policy, IWPM_NLA_RREG_PID_MAX
	},
	[RDMA_NL_IWPM_ADD_MAPPING] = {
		iwcm_receive_listener, iwcm_listener_policy, IWPM_NLA_RMANAGE_MAPPING_MAX
	},
	[RDMA_NL_IWPM_QUERY_MAPPING] = {
		iwcm_receive_connection, iwcm_connection_policy, IWPM_NLA_RQUERY_MAPPING_MAX
	},
	[RDMA_NL_IWPM_REMOTE_INFO] = {
		iwcm_receive_peer, iwcm_connection_policy, IWPM_NLA_RQUERY_MAPPING_MAX
	},
	[RDMA_NL_IWPM_HANDLE_ERR] = {
		iwcm_receive_error, iwcm_error_policy, IWPM_NLA_ERR_MAX
	},
	[RDMA_NL_IWPM_MAPINFO] = {
		iwcm_receive_restart, iwcm_restart_policy, IWPM_NLA_MAPINFO_REQ_MAX
	},
	[RDMA_NL_IWPM_MAPINFO_NUM] = {
		iwcm_receive_count, iwcm_count_policy, IWPM_NLA_MAPINFO_NUM_MAX
	},
	[RDMA_NL_IWPM_HELLO] = {
		iwcm_receive_hello, iwcm_hello_policy, IWPM_NLA_HELLO_MAX
	},
};

/* ib_core treats every message as a dump; an error goes back in NLMSG_DONE. */
static int iwcm_receive(struct sk_buff *reply, struct netlink_callback *cb)
{
	const struct iwcm_message *message = &iwcm_messages[RDMA_NL_GET_OP(cb->nlh->nlmsg_type)];
	struct nlattr *attrs[IWCM_RECEIVE_ATTRS];
	int attr, err;

	err = nlmsg_parse_deprecated(cb->nlh, 0, attrs, message->attr_count - 1,
				     message->policy, cb->extack);
	if (err)
		return err;
	for (attr = 1; attr < message->attr_count; attr++)
		if (NL_REQ_ATTR_CHECK(cb->extack, NULL, attrs, attr))
			return -EINVAL;

	iwcm_mapper_heard(cb->nlh->nlmsg_seq);
	return message->handle(attrs, NETLINK_CB(cb->skb).portid);
}

void __init iwcm_receive_init(void)
{
	static struct rdma_nl_cbs callbacks[RDMA_NL_IWPM_NUM_OPS] __ro_after_init;
	int op;

	for (op = 0; op < RDMA_NL_IWPM_NUM_OPS; op++) {
		if (!iwcm_messages[op].handle)
			continue;
		callbacks[op].dump = iwcm_receive;
		callbacks[op].flags = RDMA_NL_ADMIN_PERM;
	}
	rdma_nl_register(RDMA_NL_IWCM, callbacks);
}

void iwcm_receive_exit(void)
{
	rdma_nl_unregister(RDMA_NL_IWCM);
}

MODULE_ALIAS_RDMA_NETLINK(RDMA_NL_IWCM, 2);
