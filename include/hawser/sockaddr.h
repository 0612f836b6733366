/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A socket address of any family that an id can have. */
#ifndef HAWSER_SOCKADDR_H
#define HAWSER_SOCKADDR_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/socket.h>
#include <net/ipv6.h>
#include <rdma/ib.h>
#include <rdma/ib_addr.h>

#define SADDR_SID_PORT_MASK 0xffffULL

union saddr {
	sa_family_t family;
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib;
};

static inline union saddr *saddr_of(struct sockaddr_storage *storage)
{
	return (union saddr *)storage;
}

/* Reads only the bytes that @addr's family has. False if it is not one of ours. */
static inline bool saddr_copy(union saddr *copy, const struct sockaddr *addr)
{
	int size = rdma_addr_size(addr);

	memset(copy, 0, sizeof(*copy));
	memcpy(copy, addr, size);
	return size;
}

static inline u16 saddr_port(const union saddr *addr)
{
	switch (addr->family) {
	case AF_INET:
		return ntohs(addr->in.sin_port);
	case AF_INET6:
		return ntohs(addr->in6.sin6_port);
	case AF_IB:
		return be64_to_cpu(addr->ib.sib_sid & addr->ib.sib_sid_mask) &
		       SADDR_SID_PORT_MASK;
	default:
		return 0;
	}
}

static inline void saddr_set_port(union saddr *addr, u16 port)
{
	switch (addr->family) {
	case AF_INET:
		addr->in.sin_port = htons(port);
		break;
	case AF_INET6:
		addr->in6.sin6_port = htons(port);
		break;
	case AF_IB:
		addr->ib.sib_sid &= ~cpu_to_be64(SADDR_SID_PORT_MASK);
		addr->ib.sib_sid |= cpu_to_be64(port);
		addr->ib.sib_sid_mask |= cpu_to_be64(SADDR_SID_PORT_MASK);
		break;
	}
}

/* The host part in 128 bits: a GID as it is, IPv4 mapped, anything else zero. */
static inline struct in6_addr saddr_host(const union saddr *addr)
{
	struct in6_addr host = {};

	if (addr->family == AF_INET)
		ipv6_addr_set_v4mapped(addr->in.sin_addr.s_addr, &host);
	else if (addr->family == AF_INET6)
		host = addr->in6.sin6_addr;
	else if (addr->family == AF_IB)
		memcpy(&host, &addr->ib.sib_addr, sizeof(host));
	return host;
}

/* The reverse of saddr_host(). */
static inline void saddr_init(union saddr *addr, sa_family_t family,
			      const struct in6_addr *host, u16 port)
{
	memset(addr, 0, sizeof(*addr));
	addr->family = family;
	if (family == AF_INET)
		addr->in.sin_addr.s_addr = host->s6_addr32[3];
	else if (family == AF_INET6)
		addr->in6.sin6_addr = *host;
	else if (family == AF_IB)
		memcpy(&addr->ib.sib_addr, host, sizeof(*host));
	saddr_set_port(addr, port);
}

/* The IP address that a RoCE GID stands for. */
static inline void saddr_of_gid(union saddr *addr, const union ib_gid *gid)
{
	struct in6_addr host;

	memcpy(&host, gid, sizeof(host));
	saddr_init(addr, ipv6_addr_v4mapped(&host) ? AF_INET : AF_INET6, &host, 0);
}

static inline bool saddr_is_zero(const union saddr *addr)
{
	struct in6_addr host = saddr_host(addr);

	if (addr->family == AF_INET)
		return ipv4_is_zeronet(addr->in.sin_addr.s_addr);
	return ipv6_addr_any(&host);
}

static inline bool saddr_is_loopback(const union saddr *addr)
{
	struct in6_addr host = saddr_host(addr);

	if (addr->family == AF_INET)
		return ipv4_is_loopback(addr->in.sin_addr.s_addr);
	return ipv6_addr_loopback(&host);
}

/* To AF_IB, ::1 is only another way to say "any". */
static inline bool saddr_is_ip_loopback(const union saddr *addr)
{
	return addr->family != AF_IB && saddr_is_loopback(addr);
}

/* Keeps the family and the port. */
static inline void saddr_set_loopback(union saddr *addr)
{
	if (addr->family == AF_INET)
		addr->in.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else if (addr->family == AF_INET6)
		ipv6_addr_set(&addr->in6.sin6_addr, 0, 0, 0, htonl(1));
	else
		ib_addr_set(&addr->ib.sib_addr, 0, 0, 0, htonl(1));
}

/* A loopback address names no RDMA port, so it stands for all of them too. */
static inline bool saddr_is_zero_or_loopback(const union saddr *addr)
{
	return saddr_is_zero(addr) || saddr_is_loopback(addr);
}

static inline bool saddr_is_link_local(const union saddr *addr)
{
	return addr->family == AF_INET6 &&
	       (ipv6_addr_type(&addr->in6.sin6_addr) & IPV6_ADDR_LINKLOCAL);
}

/* The interface that a link-local address belongs to; 0 for any other. */
static inline int saddr_scope(const union saddr *addr)
{
	return saddr_is_link_local(addr) ? addr->in6.sin6_scope_id : 0;
}

#endif /* HAWSER_SOCKADDR_H */
