// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The netlink messages between the kernel and iwpmd: first those that the kernel
 * sends, and then those that it receives, which are checked here and nowhere else.
 */

#include <linux/module.h>
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "mapper.h"

static const char iwcm_library_name[IWPM_ULIBNAME_SIZE] = IWCM_MAPPER_LIBRARY;

/*
 * Room for the longest message: two addresses, two numbers and an NLMSG_DONE. No
 * attribute can therefore fail to fit, and nla_put() is not checked below.
 */
#define IWCM_SEND_ROOM	512

static struct sk_buff *iwcm_send_new(u8 op, u32 seq, int flags)
{
	struct sk_buff *skb = nlmsg_new(IWCM_SEND_ROOM, GFP_KERNEL);

	if (skb)
		nlmsg_put(skb, 0, seq, RDMA_NL_GET_TYPE(RDMA_NL_IWCM, op), 0, flags);
	return skb;
}

/* The protocol has each request begin with the sequence number of the daemon's last message. */
static struct sk_buff *iwcm_send_request(u8 op, u32 seq, int seq_attr)
{
	struct sk_buff *skb = iwcm_send_new(op, seq, NLM_F_REQUEST);

	if (skb)
		nla_put_u32(skb, seq_attr, iwcm_mapper_last_seq());
	return skb;
}

static void iwcm_send_put_addr(struct sk_buff *skb, int attr,
			       const union saddr *addr)
{
	struct sockaddr_storage padded = {};

	memcpy(&padded, addr, addr->family == AF_INET6 ?
	       sizeof(struct sockaddr_in6) : offsetof(struct sockaddr_in, sin_zero));
	nla_put(skb, attr, sizeof(padded), &padded);
}

/* Pad a name to @size, because the daemon copies that many bytes however short it is. */
static void iwcm_send_put_name(struct sk_buff *skb, int attr, const char *name,
			       size_t size)
{
	char padded[IWPM_DEVNAME_SIZE] = {};

	memcpy(padded, name, strnlen(name, size - 1));
	nla_put(skb, attr, size, padded);
}

static void iwcm_send_put_flags(struct sk_buff *skb, int attr,
				const struct iwcm_daemon *daemon, u32 flags)
{
	if (daemon->version > IWPM_UABI_VERSION_MIN)
		nla_put_u32(skb, attr, flags);
}

static void iwcm_send_end(struct sk_buff *skb)
{
	nlmsg_end(skb, (struct nlmsghdr *)skb->data);
}

/* Send without waiting for room in the daemon's socket, so a stopped daemon blocks nobody. */
static int iwcm_send_now(struct sk_buff *skb, u32 portid)
{
	iwcm_send_end(skb);
	return rdma_nl_unicast(&init_net, skb, portid);
}

/* Whether any process has joined the multicast group on which iwpmd is greeted. */
bool iwcm_send_has_listener(void)
{
	return rdma_nl_chk_listeners(RDMA_NL_GROUP_IWPM);
}

int iwcm_send_greet(u32 seq, const struct ib_device *device)
{
	struct sk_buff *skb;

	skb = iwcm_send_request(RDMA_NL_IWPM_REG_PID, seq, IWPM_NLA_REG_PID_SEQ);
	if (!skb)
		return -ENOMEM;
	iwcm_send_put_name(skb, IWPM_NLA_REG_IF_NAME, device->iw_ifname,
			   IWPM_IFNAME_SIZE);
	iwcm_send_put_name(skb, IWPM_NLA_REG_IBDEV_NAME, device->name,
			   IWPM_DEVNAME_SIZE);
	nla_put(skb, IWPM_NLA_REG_ULIB_NAME, sizeof(iwcm_library_name), iwcm_library_name);
	iwcm_send_end(skb);
	return rdma_nl_multicast(&init_net, skb, RDMA_NL_GROUP_IWPM, GFP_KERNEL);
}

/* Ask for a listener's mapping or, given @remote, for both ends of a connection. */
int iwcm_send_map(const struct iwcm_daemon *daemon, u32 seq,
		  const struct iwcm_mapping *mapping, const union saddr *remote)
{
	struct sk_buff *skb;

	if (remote)
		skb = iwcm_send_request(RDMA_NL_IWPM_QUERY_MAPPING, seq,
					IWPM_NLA_QUERY_MAPPING_SEQ);
	else
		skb = iwcm_send_request(RDMA_NL_IWPM_ADD_MAPPING, seq,
					IWPM_NLA_MANAGE_MAPPING_SEQ);
	if (!skb)
		return -ENOMEM;

	if (remote) {
		iwcm_send_put_addr(skb, IWPM_NLA_QUERY_LOCAL_ADDR, &mapping->local);
		iwcm_send_put_addr(skb, IWPM_NLA_QUERY_REMOTE_ADDR, remote);
		iwcm_send_put_flags(skb, IWPM_NLA_QUERY_FLAGS, daemon, mapping->flags);
	} else {
		iwcm_send_put_addr(skb, IWPM_NLA_MANAGE_ADDR, &mapping->local);
		iwcm_send_put_flags(skb, IWPM_NLA_MANAGE_FLAGS, daemon, mapping->flags);
	}
	return iwcm_send_now(skb, daemon->portid);
}

/* A removal has sequence number 0, which no question has, so an error reply fails no call. */
void iwcm_send_unmap(const struct iwcm_daemon *daemon,
		     const struct iwcm_mapping *mapping)
{
	struct sk_buff *skb = iwcm_send_request(RDMA_NL_IWPM_REMOVE_MAPPING, 0,
						IWPM_NLA_MANAGE_MAPPING_SEQ);

	if (!skb)
		return;
	iwcm_send_put_addr(skb, IWPM_NLA_MANAGE_ADDR, &mapping->local);
	iwcm_send_now(skb, daemon->portid);
}

/* Replay each mapping as a batch of its own: the daemon drops a batch at its first error. */
int iwcm_send_replay(const struct iwcm_daemon *daemon,
		     const struct iwcm_mapping *mapping)
{
	struct sk_buff *skb = iwcm_send_new(RDMA_NL_IWPM_MAPINFO, 0, NLM_F_MULTI);

	if (!skb)
		return -ENOMEM;
	iwcm_send_put_addr(skb, IWPM_NLA_MAPINFO_LOCAL_ADDR, &mapping->local);
	iwcm_send_put_addr(skb, IWPM_NLA_MAPINFO_MAPPED_ADDR, &mapping->mapped);
	iwcm_send_put_flags(skb, IWPM_NLA_MAPINFO_FLAGS, daemon, mapping->flags);
	iwcm_send_end(skb);
	nlmsg_put(skb, 0, 0, NLMSG_DONE, 0, NLM_F_MULTI);
	return rdma_nl_unicast_wait(&init_net, skb, daemon->portid);
}

void iwcm_send_replay_done(const struct iwcm_daemon *daemon, u32 count)
{
	struct sk_buff *skb = iwcm_send_new(RDMA_NL_IWPM_MAPINFO_NUM, 0, NLM_F_REQUEST);

	if (!skb)
		return;
	nla_put_u32(skb, IWPM_NLA_MAPINFO_SEQ, 0);
	nla_put_u32(skb, IWPM_NLA_MAPINFO_SEND_NUM, count);
	iwcm_send_end(skb);
	rdma_nl_unicast_wait(&init_net, skb, daemon->portid);
}

int iwcm_send_hello(const struct iwcm_daemon *daemon)
{
	struct sk_buff *skb = iwcm_send_new(RDMA_NL_IWPM_HELLO, 0, NLM_F_REQUEST);

	if (!skb)
		return -ENOMEM;
	nla_put_u16(skb, IWPM_NLA_HELLO_ABI_VERSION, daemon->version);
	return iwcm_send_now(skb, daemon->portid);
}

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

/* ib_core passes on each of iwpmd's messages as a dump, so an error returns in NLMSG_DONE. */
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
