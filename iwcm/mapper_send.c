// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The messages that the kernel sends to iwpmd. */

#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "mapper.h"

static const char iwcm_library_name[IWPM_ULIBNAME_SIZE] = IWCM_MAPPER_LIBRARY;

/* The longest message has two addresses and two numbers, and a trailer. */
#define IWCM_SEND_ROOM	512

static struct sk_buff *iwcm_send_new(u8 op, u32 seq, int flags)
{
	struct sk_buff *skb = nlmsg_new(IWCM_SEND_ROOM, GFP_KERNEL);

	if (skb)
		nlmsg_put(skb, 0, seq, RDMA_NL_GET_TYPE(RDMA_NL_IWCM, op), 0, flags);
	return skb;
}

/* Every request opens with the number of the daemon's last message. */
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

/* The daemon copies a name at its full size, however short it is. */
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

/* Never waits for room in the daemon's socket. */
static int iwcm_send_now(struct sk_buff *skb, u32 portid)
{
	iwcm_send_end(skb);
	return rdma_nl_unicast(&init_net, skb, portid);
}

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
		  const struct iwcm_mapping *mapping,
		     const union saddr *remote)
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

/* Number 0 is no question's, so a complaint about this message fails none. */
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

/* A batch of one: the daemon drops the rest of a batch at its first error. */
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
