// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The GID of a multicast group. Nothing here has side effects. */
#include <linux/if_infiniband.h>
#include <net/if_inet6.h>
#include <net/ip.h>

#include <hawser/addr.h>

#include "mgid.h"

/* The low byte of IPoIB's signature, changed to keep our groups apart. */
#define MGID_SIGNATURE_BYTE	3
#define MGID_SIGNATURE_UDP	0x01

/* ff1x:a01b::/32 holds the GIDs that a subnet administrator hands out. */
static bool mgid_is_assigned(const struct in6_addr *addr)
{
	return (be32_to_cpu(addr->s6_addr32[0]) & 0xfff0ffff) == 0xff10a01b;
}

/* A wildcard gives the zero GID, which asks for a new group. */
union ib_gid mgid_for_ib(const union saddr *group, enum rdma_ucm_port_space ps,
			 const u8 *broadcast)
{
	struct in6_addr host = saddr_host(group);
	char mapped[INFINIBAND_ALEN];
	union ib_gid mgid = {};

	if (saddr_is_zero_or_loopback(group))
		return mgid;

	if (group->family == AF_IB || mgid_is_assigned(&host)) {
		memcpy(&mgid, &host, sizeof(mgid));
		return mgid;
	}

	if (group->family == AF_INET)
		ip_ib_mc_map(group->in.sin_addr.s_addr, broadcast, mapped);
	else
		ipv6_ib_mc_map(&host, broadcast, mapped);
	memcpy(&mgid, mapped + IPOIB_GID_OFFSET, sizeof(mgid));
	if (ps == RDMA_PS_UDP)
		mgid.raw[MGID_SIGNATURE_BYTE] = MGID_SIGNATURE_UDP;
	return mgid;
}

int mgid_for_roce(const union saddr *group, enum ib_gid_type mode,
		  union ib_gid *mgid)
{
	bool routable = mode == IB_GID_TYPE_ROCE_UDP_ENCAP;
	struct in6_addr host = saddr_host(group);

	if (group->family == AF_IB || !rdma_is_multicast_addr(&host))
		return -EINVAL;
	/* It would need MLD membership, which is not open to modules. */
	if (group->family == AF_INET6 && routable)
		return -EOPNOTSUPP;

	/* RoCE v1 has no IPv4, so the GID itself must look like multicast. */
	if (group->family == AF_INET && !routable)
		host.s6_addr16[0] = cpu_to_be16(0xff0e);
	memcpy(mgid, &host, sizeof(*mgid));
	return 0;
}
