// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A request names its IP addresses in a header in front of the consumer's data
 * (InfiniBand specification, annex A11) or, for SDP, inside the consumer's own
 * Hello message (annex A4). Nothing here has side effects.
 */
#include <linux/unaligned.h>

#include "header.h"

#define HOST_LEN	sizeof(struct in6_addr)
#define IPV4_OFFSET	(HOST_LEN - sizeof(__be32))
#define SDP_MAJOR	2
#define SDP_VERSION	0x22

/* Where the fields are. The IP version is the high half of its byte. */
struct header_format {
	u8 version, ip_version, port, src, dst;
	u8 len;
	u8 hidden;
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

/* How many bytes of a request the consumer does not see. */
size_t header_hidden_len(enum rdma_ucm_port_space ps, sa_family_t family)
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

/* Writes a request's private data; returns its length, or -EINVAL. */
int header_build(enum rdma_ucm_port_space ps, const union saddr *src,
		 const union saddr *dst, const struct rdma_conn_param *param,
		 u8 *data, size_t room)
{
	const struct header_format *format = header_format(ps);
	size_t hidden = header_hidden_len(ps, src->family);
	size_t len = hidden + param->private_data_len;

	if (len > room)
		return -EINVAL;

	memset(data, 0, room);
	if (param->private_data_len)
		memcpy(data + hidden, param->private_data, param->private_data_len);

	/* An AF_IB consumer writes any header itself, all but the version. */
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
 * A request that names no IP addresses gives two of family AF_IB.
 */
int header_parse(u64 service_id, const u8 *data, union saddr *peer,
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

/* Only SDP's reply, the HelloAck, has anything for us to check. */
bool header_reply_ok(enum rdma_ucm_port_space ps, const u8 *data)
{
	return ps != RDMA_PS_SDP || header_version_ok(&sdp_format, data);
}
