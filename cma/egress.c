// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finds the RDMA port that an id will use. */
#include <rdma/ib_cache.h>

#include "egress.h"

static int egress_try(struct cma_demand demand, struct cma_device *dev, u32 number,
		      const union saddr *src, const struct rdma_dev_addr *link,
		      struct cma_egress *egress)
{
	struct cma_device_port *port = cma_device_port(dev, number);
	const struct ib_gid_attr *gid;
	int err;

	if (!port->transport || !cma_demand_allows(demand, dev))
		return -ENODEV;

	gid = addr_port_gid(dev->ib, number, READ_ONCE(port->defaults.roce_mode),
			    src, link);
	if (!gid)
		return -ENODEV;

	err = port->transport->admits(demand.ps, src->family);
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
int cma_egress_on_port(struct cma_demand demand, struct cma_device *dev, u32 port,
		       const union saddr *src, const struct rdma_dev_addr *link,
		       struct cma_egress *egress)
{
	int err = -ENODEV;

	if (port)
		return egress_try(demand, dev, port, src, link, egress);

	rdma_for_each_port(dev->ib, port) {
		err = egress_better_error(err, egress_try(demand, dev, port, src,
							  link, egress));
		if (!err)
			break;
	}
	return err;
}

/* The first port that can send from @src on @link. */
int cma_egress_for_link(struct cma_demand demand, const union saddr *src,
			const struct rdma_dev_addr *link,
			struct cma_egress *egress)
{
	struct cma_device *dev;
	int err = -ENODEV;

	for_each_cma_device(dev) {
		err = egress_better_error(err, cma_egress_on_port(demand, dev, 0, src,
								  link, egress));
		if (!err) {
			cma_device_put(dev);
			break;
		}
	}
	return err;
}

/* The first of the best ports for a zero address or a GID; @link gets its end. */
int cma_egress_without_route(struct cma_demand demand, const union saddr *dst,
			     struct rdma_dev_addr *link,
			     struct cma_egress *egress)
{
	const struct rdma_dev_addr blank = *link;
	enum cma_rank best = CMA_RANK_UNFIT;
	struct cma_device *dev;
	int err = -ENODEV;
	u32 port;

	for_each_cma_device(dev) {
		if (!rdma_dev_access_netns(dev->ib, link->net) || !cma_demand_allows(demand, dev))
			continue;

		rdma_for_each_port(dev->ib, port) {
			const struct cma_transport *transport =
				cma_device_port(dev, port)->transport;
			struct rdma_dev_addr candidate = blank;
			enum cma_rank rank;

			if (!transport)
				continue;
			if (!transport->rank_port ||
			    transport->admits(demand.ps, dst->family)) {
				if (saddr_is_zero_or_loopback(dst))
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

/* 0 if the port cannot loop back; an active one beats any that is not. */
static int egress_score_loopback(struct cma_demand demand, sa_family_t family,
				 struct cma_device *dev, u32 port, int *err)
{
	const struct cma_transport *transport = cma_device_port(dev, port)->transport;
	enum ib_port_state state;
	enum cma_rank rank;

	if (!transport || transport->admits(demand.ps, family))
		return 0;

	rank = transport->rank_loopback(dev->ib);
	if (!rank) {
		*err = -EOPNOTSUPP;
		return 0;
	}
	if (!ib_get_cached_port_state(dev->ib, port, &state) && state == IB_PORT_ACTIVE)
		return rank + CMA_RANK_BEST;
	return rank;
}

/* The first of the best ports for 127.0.0.1 or ::1; @link gets its end. */
int cma_egress_for_loopback(struct cma_demand demand, sa_family_t family,
			    struct rdma_dev_addr *link, struct cma_egress *egress)
{
	const struct rdma_dev_addr blank = *link;
	int best = 0, err = -ENODEV;
	struct cma_device *dev;
	u32 port;

	for_each_cma_device(dev) {
		if (!rdma_dev_access_netns(dev->ib, link->net) || !cma_demand_allows(demand, dev))
			continue;

		rdma_for_each_port(dev->ib, port) {
			struct cma_port_defaults *defaults = &cma_device_port(dev, port)->defaults;
			int score = egress_score_loopback(demand, family, dev, port, &err);
			struct rdma_dev_addr candidate = blank;
			struct cma_egress found;
			union saddr own;

			if (score <= best ||
			    !addr_port_own(dev->ib, port, READ_ONCE(defaults->roce_mode), &own,
					   &candidate) ||
			    egress_try(demand, dev, port, &own, &candidate, &found))
				continue;

			if (best)
				cma_egress_put(egress);
			*egress = found;
			*link = candidate;
			best = score;
		}
	}
	return best ? 0 : err;
}
