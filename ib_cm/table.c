// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finding a device's ids. The tables are trees, which need no memory, can be
 * changed with interrupts off, and have no bad case that a peer could choose.
 * Every lookup returns its id with a reference, or NULL.
 */
#include <linux/random.h>
#include <linux/siphash.h>

#include "ibcm.h"

#define FEISTEL_ROUNDS 4

static siphash_key_t comm_id_secret __read_mostly;
static atomic_t comm_ids_issued;

void ibcm_table_init(void)
{
	get_random_bytes(&comm_id_secret, sizeof(comm_id_secret));
	/* Even consecutive IDs must not be those that a peer knows from before a reboot. */
	atomic_set(&comm_ids_issued, get_random_u32());
}

/*
 * A counter, enciphered. One ID says nothing of the next, and none returns
 * before 2^32 have been issued, which random numbers could not promise: mlx4's
 * proxy would cut off a connection whose ID had been used half a minute before.
 */
static __be32 comm_id_next(void)
{
	u32 value = atomic_inc_return(&comm_ids_issued);

	if (!READ_ONCE(ibcm_checks.random_ids))
		return cpu_to_be32(value);

	for (u32 round = 0; round < FEISTEL_ROUNDS; round++) {
		u16 low = lower_16_bits(value);
		u16 mask = siphash_1u32(round << 16 | low, &comm_id_secret);

		value = (u32)low << 16 | (upper_16_bits(value) ^ mask);
	}
	return cpu_to_be32(value);
}

/* A communication ID that has not been issued lately. On the wire, 0 is one not yet known. */
__be32 ibcm_table_spare_id(void)
{
	__be32 comm_id;

	do
		comm_id = comm_id_next();
	while (!comm_id || comm_id == IBCM_NOBODY);
	return comm_id;
}

static int compare_numbers(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static int local_compare(const void *key, const struct rb_node *node)
{
	const struct ibcm_id *id = rb_entry(node, struct ibcm_id, local_node);

	return compare_numbers(*(const u32 *)key, (__force u32)id->cm.local_id);
}

static int local_compare_nodes(struct rb_node *new, const struct rb_node *node)
{
	return local_compare(&rb_entry(new, struct ibcm_id, local_node)->cm.local_id, node);
}

/* Gives a new id its communication ID and the tables' reference, or -ENODEV. */
int ibcm_table_add(struct ibcm_id *id)
{
	struct ibcm_device *dev = id->dev;

	RB_CLEAR_NODE(&id->request_node);
	RB_CLEAR_NODE(&id->qpn_node);
	for (;;) {
		id->cm.local_id = ibcm_table_spare_id();

		guard(ibcm_lock)(&dev->lock);
		if (dev->gone)
			return -ENODEV;
		if (!rb_find_add(&id->local_node, &dev->ids, local_compare_nodes)) {
			ibcm_id_get(id);
			return 0;
		}
	}
}

/* The caller has a reference of its own, so the tables' is never the last. */
void ibcm_table_remove(struct ibcm_id *id)
{
	ibcm_table_unindex_request(id);
	ibcm_table_unindex_qpn(id);
	scoped_guard(ibcm_lock, &id->dev->lock)
		rb_erase(&id->local_node, &id->dev->ids);
	refcount_dec(&id->refs);
}

struct ibcm_id *ibcm_table_find(struct ibcm_device *dev, __be32 local_id)
{
	struct rb_node *node;

	guard(ibcm_lock)(&dev->lock);
	node = rb_find(&local_id, &dev->ids, local_compare);
	return node ? ibcm_id_get(rb_entry(node, struct ibcm_id, local_node)) : NULL;
}

struct ibcm_id *ibcm_table_first(struct ibcm_device *dev)
{
	struct rb_node *node;

	guard(ibcm_lock)(&dev->lock);
	node = rb_first(&dev->ids);
	return node ? ibcm_id_get(rb_entry(node, struct ibcm_id, local_node)) : NULL;
}

static struct rb_node *remote_node(struct ibcm_id *id, enum ibcm_index index)
{
	return index == IBCM_BY_QPN ? &id->qpn_node : &id->request_node;
}

static struct ibcm_id *remote_entry(struct rb_node *node, enum ibcm_index index)
{
	if (index == IBCM_BY_QPN)
		return rb_entry(node, struct ibcm_id, qpn_node);
	return rb_entry(node, struct ibcm_id, request_node);
}

static u32 remote_number(const struct ibcm_id *id, enum ibcm_index index)
{
	return index == IBCM_BY_QPN ? id->remote_qpn : be32_to_cpu(id->cm.remote_id);
}

/*
 * The GID keeps apart two hosts that have one node GUID, as cloned guests do. It
 * is compared last, so that a key without one still finds its way down the tree.
 */
static int remote_compare(const struct ibcm_remote_key *key, const struct ibcm_id *id,
			  enum ibcm_index index)
{
	int order = compare_numbers(key->number, remote_number(id, index)) ?:
		    compare_numbers((__force u64)key->guid, (__force u64)id->remote_guid);

	return order || !key->gid ? order : memcmp(key->gid, &id->remote_gid, sizeof(*key->gid));
}

/* The link that leads to the id with @key, or at which such an id would be added. */
static struct rb_node **remote_search(struct ibcm_device *dev, enum ibcm_index index,
				      const struct ibcm_remote_key *key, struct rb_node **parent)
{
	struct rb_node **link = &dev->remote[index].rb_node;

	lockdep_assert_held(&dev->lock);

	*parent = NULL;
	while (*link) {
		int order = remote_compare(key, remote_entry(*link, index), index);

		if (!order)
			break;
		*parent = *link;
		link = order < 0 ? &(*link)->rb_left : &(*link)->rb_right;
	}
	return link;
}

struct ibcm_id *ibcm_table_find_remote(struct ibcm_device *dev, enum ibcm_index index,
				       const struct ibcm_remote_key *key)
{
	struct rb_node *parent, *node;

	guard(ibcm_lock)(&dev->lock);
	node = *remote_search(dev, index, key, &parent);
	return node ? ibcm_id_get(remote_entry(node, index)) : NULL;
}

/* False if another id has the key, which another RDMA port's thread may just have added. */
bool ibcm_table_index(struct ibcm_id *id, enum ibcm_index index)
{
	struct ibcm_remote_key key = { id->remote_guid, remote_number(id, index), &id->remote_gid };
	struct ibcm_device *dev = id->dev;
	struct rb_node *parent, **link;

	lockdep_assert_held(&id->lock);

	guard(ibcm_lock)(&dev->lock);
	link = remote_search(dev, index, &key, &parent);
	if (*link)
		return false;

	rb_link_node(remote_node(id, index), parent, link);
	rb_insert_color(remote_node(id, index), &dev->remote[index]);
	return true;
}

static void table_unindex(struct ibcm_id *id, enum ibcm_index index)
{
	struct rb_node *node = remote_node(id, index);

	lockdep_assert_held(&id->lock);

	/* Rebalancing for another id writes to this node, so even the test needs the lock. */
	guard(ibcm_lock)(&id->dev->lock);
	if (RB_EMPTY_NODE(node))
		return;
	rb_erase(node, &id->dev->remote[index]);
	RB_CLEAR_NODE(node);
}

void ibcm_table_unindex_request(struct ibcm_id *id)
{
	table_unindex(id, id->qp_type == IB_QPT_UD ? IBCM_BY_SIDR_ID : IBCM_BY_REQ_ID);
}

void ibcm_table_unindex_qpn(struct ibcm_id *id)
{
	table_unindex(id, IBCM_BY_QPN);
}
