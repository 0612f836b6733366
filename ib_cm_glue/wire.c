// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What this manager and its peers must agree on byte for byte: the header of a
 * request, and the GID of a multicast address. Nothing here has side effects, so
 * KUnit tests this file by itself.
 *
 * A request names its IP addresses in a header in front of the consumer's data
 * (InfiniBand specification, annex A11) or, for SDP, inside the consumer's own
 * Hello message (annex A4).
 */
#include <linux/if_infiniband.h>
#include <linux/unaligned.h>
#include <net/if_inet6.h>
#include <net/ip.h>

#include <hawser/addr.h>

#include "wire.h"

#define HOST_LEN	sizeof(struct in6_addr)
#define IPV4_OFFSET	(HOST_LEN - sizeof(__be32))
#define SDP_MAJOR	2
#define SDP_VERSION	0x22

/* RDMA_PS_UDP changes this byte of IPoIB's MGID, so that its traffic stays apart. */
#define MGID_SIGNATURE_BYTE	3
#define MGID_SIGNATURE_UDP	0x01

/* The offsets of a header's fields. The IP version is the high half of its byte. */
struct header_format {
	u8 version, ip_version, port, src, dst;
	u8 len;		/* of the whole header */
	u8 hidden;	/* how much of it the consumer neither writes nor sees */
};

static const struct header_format ip_format = {
	.version = 0, .ip_version = 1, .port = 2, .src = 4, .dst = 20,
	.len = 36, .hidden = 36,
};

static const struct header_format sdp_format = {
	.version = 16, .ip_version = 17, .port = 28, .src = 32, .dst = 48,
	.len = 64, .hidden = 0,
};

static const struct header_format *header_format(u64 ps)
{
	return ps == RDMA_PS_SDP ? &sdp_format : &ip_format;
}

static bool header_version_ok(const struct header_format *format, const u8 *data)
{
	u8 version = data[format->version];

	return format == &sdp_format ? version >> 4 == SDP_MAJOR : !version;
}

/* How many bytes at the start of a request's private data the consumer does not see. */
size_t ib_glue_header_hidden_len(enum rdma_ucm_port_space ps, sa_family_t family)
{
	return family == AF_IB ? 0 : header_format(ps)->hidden;
}

static void header_put_host(u8 *field, const union saddr *addr)
{
	struct in6_addr host = saddr_host(addr);

	memcpy(field, &host, HOST_LEN);
	if (addr->family == AF_INET)
		memset(field, 0, IPV4_OFFSET);
}

/*
 * Writes a request's private data to @data. Returns its length, or -EINVAL if the
 * consumer's part does not fit in @room or is too short for an SDP Hello.
 */
int ib_glue_header_build(enum rdma_ucm_port_space ps, const union saddr *src,
			 const union saddr *dst, const struct rdma_conn_param *param,
			 u8 *data, size_t room)
{
	const struct header_format *format = header_format(ps);
	size_t hidden = ib_glue_header_hidden_len(ps, src->family);
	size_t len = hidden + param->private_data_len;

	if (len > room)
		return -EINVAL;

	memset(data, 0, room);
	if (param->private_data_len)
		memcpy(data + hidden, param->private_data, param->private_data_len);

	/* An AF_IB consumer writes any header itself, except that the version must be 0. */
	if (src->family == AF_IB) {
		data[ip_format.version] = 0;
		return len;
	}
	if (len < format->len)
		return -EINVAL;

	if (format == &sdp_format && !data[format->version])
		data[format->version] = SDP_VERSION;
	data[format->ip_version] &= 0x0f;
	data[format->ip_version] |= (src->family == AF_INET ? 4 : 6) << 4;
	put_unaligned_be16(saddr_port(src), data + format->port);
	header_put_host(data + format->src, src);
	header_put_host(data + format->dst, dst);
	return len;
}

static void header_get_addr(union saddr *addr, sa_family_t family,
			    const u8 *field, u16 port)
{
	memset(addr, 0, sizeof(*addr));
	addr->family = family;
	if (family == AF_INET)
		memcpy(&addr->in.sin_addr, field + IPV4_OFFSET, sizeof(__be32));
	else if (family == AF_INET6)
		memcpy(&addr->in6.sin6_addr, field, HOST_LEN);
	saddr_set_port(addr, port);
}

/*
 * Reads the private data of a REQ or SIDR_REQ, which is longer than any header.
 * If the request names no IP addresses, @peer and @target get the family AF_IB.
 * Returns 0, or -EPROTONOSUPPORT for an unknown version of the header.
 */
int ib_glue_header_parse(u64 service_id, const u8 *data, union saddr *peer,
			 union saddr *target)
{
	const struct header_format *format = header_format(service_id >> 16);
	u8 ip_version = data[format->ip_version] >> 4;
	sa_family_t family;

	if (!header_version_ok(format, data))
		return -EPROTONOSUPPORT;

	family = ip_version == 4 ? AF_INET : ip_version == 6 ? AF_INET6 : AF_IB;
	header_get_addr(peer, family, data + format->src,
			get_unaligned_be16(data + format->port));
	header_get_addr(target, family, data + format->dst,
			service_id & SADDR_SID_PORT_MASK);
	return 0;
}

/* Whether a REP's private data is acceptable. Only SDP's, the HelloAck, has a version. */
bool ib_glue_header_reply_ok(enum rdma_ucm_port_space ps, const u8 *data)
{
	return ps != RDMA_PS_SDP || header_version_ok(&sdp_format, data);
}

/* ff1x:a01b::/32 holds the GIDs that a subnet administrator hands out. */
static bool mgid_is_assigned(const struct in6_addr *addr)
{
	return (be32_to_cpu(addr->s6_addr32[0]) & 0xfff0ffff) == 0xff10a01b;
}

/*
 * The MGID of @addr on InfiniBand, given the interface's broadcast address. A zero
 * or loopback address gives the zero GID, which asks the SA to assign one.
 */
union ib_gid ib_glue_mgid_for_ib(const union saddr *addr, enum rdma_ucm_port_space ps,
				 const u8 *broadcast)
{
	struct in6_addr host = saddr_host(addr);
	char mapped[INFINIBAND_ALEN];
	union ib_gid mgid = {};

	if (saddr_is_zero_or_loopback(addr))
		return mgid;

	if (addr->family == AF_IB || mgid_is_assigned(&host)) {
		memcpy(&mgid, &host, sizeof(mgid));
		return mgid;
	}

	if (addr->family == AF_INET)
		ip_ib_mc_map(addr->in.sin_addr.s_addr, broadcast, mapped);
	else
		ipv6_ib_mc_map(&host, broadcast, mapped);
	memcpy(&mgid, mapped + IPOIB_GID_OFFSET, sizeof(mgid));
	if (ps == RDMA_PS_UDP)
		mgid.raw[MGID_SIGNATURE_BYTE] = MGID_SIGNATURE_UDP;
	return mgid;
}

/*
 * The MGID of @addr on RoCE. Returns 0, -EINVAL if @addr is no IP multicast
 * address, or -EOPNOTSUPP for IPv6 on RoCE v2.
 */
int ib_glue_mgid_for_roce(const union saddr *addr, enum ib_gid_type mode,
			  union ib_gid *mgid)
{
	bool routable = mode == IB_GID_TYPE_ROCE_UDP_ENCAP;
	struct in6_addr host = saddr_host(addr);

	if (addr->family == AF_IB || !rdma_is_multicast_addr(&host))
		return -EINVAL;
	/* Routable IPv6 multicast needs an MLD membership, which this transport does not keep. */
	if (addr->family == AF_INET6 && routable)
		return -EOPNOTSUPP;

	/* RoCE v1 has no IPv4, so the GID itself must look like multicast. */
	if (addr->family == AF_INET && !routable)
		host.s6_addr16[0] = cpu_to_be16(0xff0e);
	memcpy(mgid, &host, sizeof(*mgid));
	return 0;
}
