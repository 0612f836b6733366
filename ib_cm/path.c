// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From a path record or a received packet to an address vector on one of the
 * device's RDMA ports. Nothing here waits for a neighbour. After a success the
 * caller passes the vector on, or releases it with rdma_destroy_ah_attr().
 */
#include <linux/slab.h>

#include "ibcm.h"

#define ANY_HOP_LIMIT 255

/* The source GID of @rec, on the first RDMA port that has it, with a reference. */
static const struct ib_gid_attr *path_find_sgid(struct ibcm_device *dev, struct sa_path_rec *rec)
{
	u32 num;

	rdma_for_each_port(dev->ib, num) {
		const struct ib_gid_attr *sgid;

		if (!ibcm_device_port(dev, num))
			continue;
		sgid = rdma_find_gid_by_port(dev->ib, &rec->sgid, sa_conv_pathrec_to_gid_type(rec),
					     num, NULL);
		if (!IS_ERR(sgid))
			return sgid;
	}
	return ERR_PTR(-EINVAL);
}

static int path_init_from(struct ibcm_device *dev, struct sa_path_rec *rec,
			  const struct ib_gid_attr *sgid, struct ibcm_path *path)
{
	struct ibcm_port *port = ibcm_device_port(dev, sgid->port_num);

	/* An address vector has eight bits for the index, so no handle could be made. */
	if (sgid->device != dev->ib || !port || sgid->index > U8_MAX ||
	    sa_path_is_roce(rec) != rdma_protocol_roce(dev->ib, port->num))
		return -EINVAL;

	path->ack_timeout = min(rec->packet_life_time + 1, IBCM_LONGEST_ORDER);
	return ib_find_cached_pkey(dev->ib, port->num, be16_to_cpu(rec->pkey), &path->pkey_index) ?:
	       ib_init_ah_attr_from_path(dev->ib, port->num, rec, &path->av, sgid);
}

/*
 * @sgid may be NULL. Returns -EINVAL if no RDMA port of the device has the
 * source, -ENOENT if that port is not in the partition, or the route's error.
 */
int ibcm_path_init(struct ibcm_device *dev, struct sa_path_rec *rec,
		   const struct ib_gid_attr *sgid, struct ibcm_path *path)
{
	int err;

	if (sgid)
		return path_init_from(dev, rec, sgid, path);

	sgid = path_find_sgid(dev, rec);
	if (IS_ERR(sgid))
		return PTR_ERR(sgid);
	err = path_init_from(dev, rec, sgid, path);
	rdma_put_gid_attr(sgid);
	return err;
}

/* Few connections have an alternate path, so it is no part of the id. */
struct ibcm_path *ibcm_path_create_alternate(struct ibcm_device *dev, struct sa_path_rec *rec,
					     gfp_t gfp)
{
	struct ibcm_path *path;
	int err;

	path = kzalloc(sizeof(*path), gfp);
	if (!path)
		return ERR_PTR(-ENOMEM);
	err = ibcm_path_init(dev, rec, NULL, path);
	if (err) {
		kfree(path);
		return ERR_PTR(err);
	}
	return path;
}

void ibcm_path_free_alternate(struct ibcm_path *path)
{
	if (!path)
		return;
	rdma_destroy_ah_attr(&path->av);
	kfree(path);
}

static bool gid_is_on_vlan(const struct ib_gid_attr *gid, u16 vlan)
{
	u16 own;

	return !rdma_read_gid_l2_fields(gid, &own, NULL) && own == vlan;
}

/* Several VLANs can have one address, and ib_core exports no lookup by VLAN. */
static const struct ib_gid_attr *origin_scan_gids(struct ibcm_port *port,
						  const struct ibcm_origin *origin)
{
	struct ib_device *ib = port->dev->ib;

	for (int index = 0; index < ib->port_data[port->num].immutable.gid_tbl_len; index++) {
		const struct ib_gid_attr *gid = rdma_get_gid_attr(ib, port->num, index);

		if (IS_ERR(gid))
			continue;
		if (gid->gid_type == origin->gid_type && ibcm_gid_equal(&gid->gid, &origin->dgid) &&
		    gid_is_on_vlan(gid, origin->vlan))
			return gid;
		rdma_put_gid_attr(gid);
	}
	return ERR_PTR(-ENOENT);
}

/* Our GID that a packet with a GRH was sent to, with a reference. */
static const struct ib_gid_attr *origin_find_gid(struct ibcm_port *port,
						 const struct ibcm_origin *origin)
{
	struct ib_device *ib = port->dev->ib;
	const struct ib_gid_attr *gid;

	if (port->link != IBCM_LINK_ROCE &&
	    origin->dgid.global.interface_id == cpu_to_be64(IB_SA_WELL_KNOWN_GUID))
		return rdma_get_gid_attr(ib, port->num, 0);

	gid = rdma_find_gid_by_port(ib, &origin->dgid, origin->gid_type, port->num, NULL);
	if (IS_ERR(gid) || port->link != IBCM_LINK_ROCE || gid_is_on_vlan(gid, origin->vlan))
		return gid;

	rdma_put_gid_attr(gid);
	return origin_scan_gids(port, origin);
}

/* The primary path of a received REQ. It starts at the RDMA port that received it. */
int ibcm_path_of_req(const struct ibcm_rx *rx, struct sa_path_rec *rec, struct ibcm_path *path)
{
	struct ibcm_port *port = rx->port;
	const struct ib_gid_attr *sgid;
	int err;

	if (rx->origin.has_grh)
		sgid = origin_find_gid(port, &rx->origin);
	else
		sgid = rdma_find_gid_by_port(port->dev->ib, &rec->sgid, IB_GID_TYPE_IB, port->num,
					     NULL);
	if (IS_ERR(sgid))
		return PTR_ERR(sgid);

	err = path_init_from(port->dev, rec, sgid, path);
	rdma_put_gid_attr(sgid);
	return err;
}

/* The way back to wherever a packet came from. On RoCE, a hop limit of 0 means the route's. */
int ibcm_path_to_origin(const struct ibcm_rx *rx, struct ibcm_path *path)
{
	const struct ibcm_origin *origin = &rx->origin;
	struct rdma_ah_attr *av = &path->av;
	struct ibcm_port *port = rx->port;
	union ib_gid dgid = origin->sgid;
	const struct ib_gid_attr *sgid;

	memset(path, 0, sizeof(*path));
	path->pkey_index = origin->pkey_index;
	av->type = rdma_ah_find_type(port->dev->ib, port->num);
	rdma_ah_set_port_num(av, port->num);
	rdma_ah_set_sl(av, origin->sl);
	rdma_ah_set_dlid(av, origin->slid);
	rdma_ah_set_path_bits(av, origin->path_bits);
	if (!origin->has_grh)
		return 0;

	sgid = origin_find_gid(port, origin);
	if (IS_ERR(sgid))
		return PTR_ERR(sgid);
	rdma_move_grh_sgid_attr(av, &dgid, origin->flow_label,
				port->link == IBCM_LINK_ROCE ? 0 : ANY_HOP_LIMIT,
				origin->traffic_class, sgid);
	return 0;
}

/*
 * Between InfiniBand subnets, data may have to go to another router than the
 * connection manager's messages. Call this once the peer for those is found.
 */
void ibcm_path_set_qp_dlid(struct ibcm_path *path, u32 dlid)
{
	if (path->av.type == RDMA_AH_ATTR_TYPE_IB && dlid && dlid != IBCM_PERMISSIVE_LID)
		rdma_ah_set_dlid(&path->av, dlid);
}
