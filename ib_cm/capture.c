// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Copies of the messages for "hawser watch" and "hawser capture", because a packet
 * capture does not see them on most adapters. <uapi/rdma/hawser_mad.h> has the protocol.
 */
#include <linux/module.h>
#include <net/genetlink.h>

#include "ibcm.h"

#define NOTIFICATION_SIZE	(HAWSER_MAD_SIZE + 256)
#define MAX_BACKLOG		4096

/*
 * Non-zero while messages are copied. Membership of the group cannot be the test:
 * anybody can join it in a namespace of their own, and would slow every connection.
 */
atomic_t ibcm_capture_starts __read_mostly;

static void capture_publish(struct work_struct *work);

/* Messages leave with interrupts off, where netlink cannot be used. */
static struct sk_buff_head backlog;
static DECLARE_WORK(publish_work, capture_publish);
static u32 sequence;	/* under the backlog's lock */

static int capture_start(struct sk_buff *request, struct genl_info *info)
{
	atomic_inc(&ibcm_capture_starts);
	return 0;
}

static const struct genl_small_ops capture_ops[] = {
	{ .cmd = HAWSER_MAD_CMD_START, .doit = capture_start, .flags = GENL_ADMIN_PERM },
};

static const struct genl_multicast_group capture_groups[] = {
	{ .name = HAWSER_MAD_GENL_GROUP, .flags = GENL_MCAST_CAP_NET_ADMIN },
};

static struct genl_family capture_family = {
	.name = HAWSER_MAD_GENL_NAME,
	.version = HAWSER_MAD_GENL_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.small_ops = capture_ops,
	.n_small_ops = ARRAY_SIZE(capture_ops),
	.mcgrps = capture_groups,
	.n_mcgrps = ARRAY_SIZE(capture_groups),
};

static void capture_publish(struct work_struct *work)
{
	int starts = atomic_read_acquire(&ibcm_capture_starts);
	struct sk_buff *skb;

	/* A watcher that has come since the count was read has changed it. */
	if (!genl_has_listeners(&capture_family, &init_net, 0))
		atomic_cmpxchg(&ibcm_capture_starts, starts, 0);

	while ((skb = skb_dequeue(&backlog))) {
		genlmsg_multicast(&capture_family, skb, 0, 0, GFP_KERNEL);
		cond_resched();
	}
}

static int capture_put(struct sk_buff *skb, const struct ibcm_sighting *seen)
{
	const struct ibcm_port *port = seen->port;

	return nla_put_u64_64bit(skb, HAWSER_MAD_A_TIME_NS, ktime_get_real_ns(),
				 HAWSER_MAD_A_PAD) ||
	       nla_put_u32(skb, HAWSER_MAD_A_FATE, seen->fate) ||
	       (seen->drop && nla_put_string(skb, HAWSER_MAD_A_DROP, seen->drop)) ||
	       nla_put_string(skb, HAWSER_MAD_A_DEVICE, port->dev->ib->name) ||
	       nla_put_u32(skb, HAWSER_MAD_A_DEVICE_PORT, port->num) ||
	       (port->link == IBCM_LINK_ROCE && nla_put_flag(skb, HAWSER_MAD_A_ROCE)) ||
	       (seen->local &&
		nla_put(skb, HAWSER_MAD_A_LOCAL_GID, sizeof(*seen->local), seen->local)) ||
	       nla_put(skb, HAWSER_MAD_A_PEER_GID, sizeof(*seen->peer), seen->peer) ||
	       nla_put_u32(skb, HAWSER_MAD_A_PEER_LID, seen->lid) ||
	       nla_put(skb, HAWSER_MAD_A_DATA, HAWSER_MAD_SIZE, seen->mad);
}

/* Any context. A copy that finds no memory or no room leaves a gap in the sequence. */
void ibcm_capture(const struct ibcm_sighting *seen)
{
	struct sk_buff *skb = genlmsg_new(NOTIFICATION_SIZE, GFP_NOWAIT | __GFP_NOWARN);
	void *header = skb ? genlmsg_put(skb, 0, 0, &capture_family, 0, HAWSER_MAD_CMD_MESSAGE) :
			     NULL;
	bool complete = header && !capture_put(skb, seen);

	guard(ibcm_lock)(&backlog.lock);
	sequence++;
	if (!complete || skb_queue_len(&backlog) >= MAX_BACKLOG ||
	    nla_put_u32(skb, HAWSER_MAD_A_SEQUENCE, sequence)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	__skb_queue_tail(&backlog, skb);
	queue_work(ibcm_request_queue, &publish_work);
}

int ibcm_capture_init(void)
{
	skb_queue_head_init(&backlog);
	return genl_register_family(&capture_family);
}

/* No device is left, so nothing joins the backlog any more. */
void ibcm_capture_exit(void)
{
	flush_work(&publish_work);
	genl_unregister_family(&capture_family);
}
