// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds the RDMA port that an id will use, without changing the id. */
#include <rdma/ib_cache.h>

#include "egress.h"

static int egress_try(struct cma_id *id, struct cma_device *dev, u32 number,
		      const union saddr *src, const struct rdma_dev_addr *link,
		      struct cma_egress *egress)
{
	struct cma_device_port *port = cma_device_port(dev, number);
	const struct ib_gid_attr *gid;
	int err;

	if (!port->transport)
		return -ENODEV;

	gid = addr_port_gid(dev->ib, number, READ_ONCE(port->defaults.roce_mode),
			    src, link);
	if (!gid)
		return -ENODEV;

	err = port->transport->admits(id->ep.id.ps, src->family);
	if (err) {
		rdma_put_gid_attr(gid);
		return err;
	}

	cma_device_hold(dev);
	*egress = (struct cma_egress){ .dev = dev, .port = number, .gid = gid };
	return 0;
}

/* "This port will not have the id" says more than "no port fits". */
static int egress_better_error(int old, int new)
{
	return new == -ENODEV ? old : new;
}

/* Tries one port of a device, or all of them in turn if @port is 0. */
int cma_egress_on_port(struct cma_id *id, struct cma_device *dev, u32 port,
		       const union saddr *src, const struct rdma_dev_addr *link,
		       struct cma_egress *egress)
{
	int err = -ENODEV;

	if (port)
		return egress_try(id, dev, port, src, link, egress);

	rdma_for_each_port(dev->ib, port) {
		err = egress_better_error(err, egress_try(id, dev, port, src,
							  link, egress));
		if (!err)
			break;
	}
	return err;
}

/* The first port that can send from @src on @link. */
int cma_egress_for_link(struct cma_id *id, const union saddr *src,
			const struct rdma_dev_addr *link,
			struct cma_egress *egress)
{
	struct cma_device *dev;
	int err = -ENODEV;

	for_each_cma_device(dev) {
		err = egress_better_error(err, cma_egress_on_port(id, dev, 0, src,
								  link, egress));
		if (!err) {
			cma_device_put(dev);
			break;
		}
	}
	return err;
}

/* The first of the best ports for a wildcard or a GID; @link gets its end. */
int cma_egress_without_route(struct cma_id *id, const union saddr *dst,
			     struct rdma_dev_addr *link,
			     struct cma_egress *egress)
{
	const struct rdma_dev_addr blank = *link;
	enum cma_rank best = CMA_RANK_UNFIT;
	struct cma_device *dev;
	int err = -ENODEV;
	u32 port;

	for_each_cma_device(dev) {
		if (!rdma_dev_access_netns(dev->ib, link->net))
			continue;

		rdma_for_each_port(dev->ib, port) {
			const struct cma_transport *transport =
				cma_device_port(dev, port)->transport;
			struct rdma_dev_addr candidate = blank;
			enum cma_rank rank;

			if (!transport)
				continue;
			if (!transport->rank_port ||
			    transport->admits(id->ep.id.ps, dst->family)) {
				if (saddr_is_wildcard(dst))
					err = -EINVAL;
				continue;
			}

			rank = transport->rank_port(dev->ib, port, dst, &candidate);
			if (rank <= best)
				continue;
			if (best)
				cma_device_put(egress->dev);
			cma_device_hold(dev);
			*egress = (struct cma_egress){ .dev = dev, .port = port };
			*link = candidate;
			best = rank;
		}
	}
	return best ? 0 : err;
}
