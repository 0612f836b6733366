// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Asking whether a peer's connection manager is there. The question is a DREQ
 * for a connection that never was. The peer answers with a DREP that has our
 * transaction ID, and none of its consumers hears of it.
 */
#include "echo.h"

static int echo_compare(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct ibcm_echo, node)->comm_id, sizeof(__be32));
}

static int echo_compare_nodes(struct rb_node *new, const struct rb_node *node)
{
	return echo_compare(&rb_entry(new, struct ibcm_echo, node)->comm_id, node);
}

/* Lets answers find an echo that has its peer. ibcm_echo_remove() must follow. */
void ibcm_echo_add(struct ibcm_echo *echo)
{
	struct ibcm_device *dev = echo->peer->port->dev;

	lockdep_assert_held(&dev->lock);

	do
		echo->comm_id = ibcm_table_spare_id();
	while (rb_find_add(&echo->node, &dev->echoes, echo_compare_nodes));
}

void ibcm_echo_remove(struct ibcm_echo *echo)
{
	struct ibcm_device *dev = echo->peer->port->dev;

	lockdep_assert_held(&dev->lock);

	rb_erase(&echo->node, &dev->echoes);
}

/* Queues a question with a higher @serial than the last. As ibcm_peer_queue(). */
int ibcm_echo_ask(struct ibcm_echo *echo, u64 serial)
{
	/* Any other receiver could name somebody's connection in mlx4's proxy, and end it. */
	struct ibcm_envelope envelope = {
		.tid = cpu_to_be64((u64)echo->peer->port->agent->hi_tid << 32 | (u32)serial),
		.local_id = echo->comm_id,
		.remote_id = IBCM_NOBODY,
	};
	union ibcm_mad mad;

	ibcm_format_dreq(&mad, &envelope, 0, IBCM_NO_BYTES);
	WRITE_ONCE(echo->asked, serial);
	return ibcm_peer_queue(echo->peer, &mad, IBCM_GSI_QPN, echo->pkey_index, IBCM_UNSOLICITED);
}

static bool echo_is_from_peer(const struct ibcm_echo *echo, const struct ibcm_rx *rx)
{
	return !rx->origin.has_grh || !echo->peer->key.sgid || !READ_ONCE(ibcm_checks.peer) ||
	       ibcm_gid_equal(&rx->origin.sgid, &echo->peer->key.dgid);
}

/* Takes a DREP that matches no id, and returns whether it answers an echo. */
bool ibcm_echo_receive(const struct ibcm_rx *rx)
{
	struct ibcm_device *dev = rx->port->dev;
	struct ibcm_echo *echo;
	u64 asked;
	u32 age;

	guard(ibcm_lock)(&dev->lock);
	echo = rb_entry_safe(rb_find(&rx->mad->receiver_id, &dev->echoes, echo_compare),
			     struct ibcm_echo, node);
	if (!echo || !echo_is_from_peer(echo, rx))
		return false;

	/* The transaction ID has room for only the low half of a serial number. */
	asked = READ_ONCE(echo->asked);
	age = lower_32_bits(asked - be64_to_cpu(rx->mad->hdr.tid));
	if (age >= asked - echo->answered)
		return false;

	echo->answered = asked - age;
	echo->answered_ns = ktime_get_ns();
	if (echo->done)
		complete(echo->done);
	return true;
}

static int echo_once(struct ibcm_peer *peer, u16 pkey_index, u32 timeout_ms, u64 *rtt_ns)
{
	DECLARE_COMPLETION_ONSTACK(done);
	struct ibcm_echo echo = { .peer = peer, .done = &done, .pkey_index = pkey_index };
	struct ibcm_device *dev = peer->port->dev;
	long result;
	u64 began;
	u32 mark;

	scoped_guard(ibcm_lock, &dev->lock)
		ibcm_echo_add(&echo);

	began = ktime_get_ns();
	result = ibcm_echo_ask(&echo, 1);
	mark = ibcm_peer_mark(peer);
	ibcm_peer_flush(peer);
	if (!result)
		result = wait_for_completion_interruptible_timeout(&done,
								   msecs_to_jiffies(timeout_ms));

	scoped_guard(ibcm_lock, &dev->lock)
		ibcm_echo_remove(&echo);

	if (echo.answered) {
		*rtt_ns = echo.answered_ns - began;
		return 0;
	}
	if (result == -ENOMEM || result == -ERESTARTSYS)
		return result;
	if (result)
		return -ECOMM;
	return ibcm_peer_has_sent(peer, mark) || ibcm_peer_awaits_hop(peer) ? -ETIMEDOUT : -ECOMM;
}

/**
 * ibcm_ping() - time one round trip to a peer's connection manager
 * @ib: the device, which the caller keeps from being removed
 * @rec: the path
 * @sgid: its source, or NULL to look that up
 * @timeout_ms: how long to wait for the answer
 * @rtt_ns: the result, which includes the making of an address handle
 *
 * Context: Sleeps.
 * Return: 0; -ETIMEDOUT; -ECOMM if the question did not leave this host;
 * -ERESTARTSYS; or an error for the path, as of ib_send_cm_req().
 */
int ibcm_ping(struct ib_device *ib, struct sa_path_rec *rec, const struct ib_gid_attr *sgid,
	      u32 timeout_ms, u64 *rtt_ns)
{
	struct ibcm_device *dev = ibcm_device_get(ib);
	struct ibcm_path path = {};
	struct ibcm_peer *peer;
	int err;

	if (!dev)
		return -ENODEV;

	err = ibcm_path_init(dev, rec, sgid, &path);
	peer = err ? ERR_PTR(err) : ibcm_peer_find(dev, &path.av, GFP_KERNEL);
	rdma_destroy_ah_attr(&path.av);
	err = PTR_ERR_OR_ZERO(peer);
	if (!err) {
		err = echo_once(peer, path.pkey_index, timeout_ms, rtt_ns);
		ibcm_peer_put(peer);
	}
	ibcm_device_put(dev);
	return err;
}
