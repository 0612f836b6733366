// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Searches the devices for the RDMA port that an id will use. */
#include <rdma/ib_cache.h>

#include "device.h"

static int select_try(struct cma_device_filter filter, struct cma_device *dev, u32 number,
		      const union saddr *src, const struct rdma_dev_addr *link,
		      struct cma_port_ref *ref)
{
	struct cma_device_port *port = cma_device_port(dev, number);
	const struct ib_gid_attr *gid;
	int err;

	if (!port->transport || !cma_device_filter_allows(filter, dev))
		return -ENODEV;

	gid = addr_port_gid(dev->ib, number, READ_ONCE(port->defaults.roce_mode),
			    src, link);
	if (!gid)
		return -ENODEV;

	err = port->transport->admits(filter.ps, src->family);
	if (err) {
		rdma_put_gid_attr(gid);
		return err;
	}

	cma_device_hold(dev);
	*ref = (struct cma_port_ref){ .dev = dev, .port = number, .gid = gid };
	return 0;
}

/* -ENODEV only says that no RDMA port fits; a refusal by one that does fit says more. */
static int select_better_error(int old, int new)
{
	return new == -ENODEV ? old : new;
}

/**
 * cma_select_on_device() - try the RDMA ports of one device
 * @filter: what the id can use
 * @dev: the device
 * @port: the only RDMA port to try, or 0 for each in turn
 * @src: the source address, which needs a GID
 * @link: the interface of @src
 * @ref: the result
 *
 * Return: 0; the errno of a transport that does not admit the id; or -ENODEV.
 */
int cma_select_on_device(struct cma_device_filter filter, struct cma_device *dev, u32 port,
			 const union saddr *src, const struct rdma_dev_addr *link,
			 struct cma_port_ref *ref)
{
	int err = -ENODEV;

	if (port)
		return select_try(filter, dev, port, src, link, ref);

	rdma_for_each_port(dev->ib, port) {
		err = select_better_error(err, select_try(filter, dev, port, src,
							  link, ref));
		if (!err)
			break;
	}
	return err;
}

/**
 * cma_select_for_link() - find the first RDMA port that can send from an address
 * @filter: what the id can use
 * @src: the source address
 * @link: the interface of @src
 * @ref: the result
 *
 * Return: as cma_select_on_device().
 */
int cma_select_for_link(struct cma_device_filter filter, const union saddr *src,
			const struct rdma_dev_addr *link,
			struct cma_port_ref *ref)
{
	struct cma_device *dev;
	int err = -ENODEV;

	for_each_cma_device(dev) {
		err = select_better_error(err, cma_select_on_device(filter, dev, 0, src,
								    link, ref));
		if (!err) {
			cma_device_put(dev);
			break;
		}
	}
	return err;
}

/**
 * cma_select_without_route() - find the best RDMA port for the zero address or a GID
 * @filter: what the id can use
 * @dst: the destination
 * @link: names the namespace, and gets the local end
 * @ref: the result, which has no GID; the first wins a tie
 *
 * Return: 0; -EINVAL if only a transport that needs an IP route is there; or -ENODEV.
 */
int cma_select_without_route(struct cma_device_filter filter, const union saddr *dst,
			     struct rdma_dev_addr *link,
			     struct cma_port_ref *ref)
{
	const struct rdma_dev_addr blank = *link;
	enum cma_rank best = CMA_RANK_UNFIT;
	struct cma_device *dev;
	int err = -ENODEV;
	u32 port;

	for_each_cma_device(dev) {
		if (!rdma_dev_access_netns(dev->ib, link->net) ||
		    !cma_device_filter_allows(filter, dev))
			continue;

		rdma_for_each_port(dev->ib, port) {
			const struct cma_transport *transport =
				cma_device_port(dev, port)->transport;
			struct rdma_dev_addr candidate = blank;
			enum cma_rank rank;

			if (!transport)
				continue;
			if (!transport->rank_port ||
			    transport->admits(filter.ps, dst->family)) {
				if (saddr_is_zero_or_loopback(dst))
					err = -EINVAL;
				continue;
			}

			rank = transport->rank_port(dev->ib, port, dst, &candidate);
			if (rank <= best)
				continue;
			if (best)
				cma_device_put(ref->dev);
			cma_device_hold(dev);
			*ref = (struct cma_port_ref){ .dev = dev, .port = port };
			*link = candidate;
			best = rank;
		}
	}
	return best ? 0 : err;
}

/* Scores 0 if the RDMA port cannot loop back. An active one beats any that is not. */
static int select_score_loopback(struct cma_device_filter filter, sa_family_t family,
				 struct cma_device *dev, u32 port, int *err)
{
	const struct cma_transport *transport = cma_device_port(dev, port)->transport;
	enum ib_port_state state;
	enum cma_rank rank;

	if (!transport || transport->admits(filter.ps, family))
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

/**
 * cma_select_for_loopback() - find the best RDMA port for 127.0.0.1 or ::1
 * @filter: what the id can use
 * @family: that of the address
 * @link: names the namespace, and gets the local end
 * @ref: the result; the first wins a tie
 *
 * Return: 0; -EOPNOTSUPP if no device that is there can loop back; or -ENODEV.
 */
int cma_select_for_loopback(struct cma_device_filter filter, sa_family_t family,
			    struct rdma_dev_addr *link, struct cma_port_ref *ref)
{
	const struct rdma_dev_addr blank = *link;
	int best = 0, err = -ENODEV;
	struct cma_device *dev;
	u32 port;

	for_each_cma_device(dev) {
		if (!rdma_dev_access_netns(dev->ib, link->net) ||
		    !cma_device_filter_allows(filter, dev))
			continue;

		rdma_for_each_port(dev->ib, port) {
			struct cma_port_defaults *defaults = &cma_device_port(dev, port)->defaults;
			int score = select_score_loopback(filter, family, dev, port, &err);
			struct rdma_dev_addr candidate = blank;
			struct cma_port_ref found;
			union saddr own;

			if (score <= best ||
			    !addr_port_own(dev->ib, port, READ_ONCE(defaults->roce_mode), &own,
					   &candidate) ||
			    select_try(filter, dev, port, &own, &candidate, &found))
				continue;

			if (best)
				cma_port_ref_put(ref);
			*ref = found;
			*link = candidate;
			best = score;
		}
	}
	return best ? 0 : err;
}
