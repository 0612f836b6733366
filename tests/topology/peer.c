// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A remote host made of ordinary sockets in another network namespace, where rxe
 * cannot run. It does just enough of a handshake to establish a connection, and
 * owes nothing to the connection manager that is being tested.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/types.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "peer.h"

#define ROCE_PORT 4791
#define SERVICE_TCP 0x01060000
#define MPA_HEADER_SIZE 20
#define MPA_REJECT 0x20

enum { CM_REQ = 0x10, CM_REJ = 0x12, CM_REP = 0x13, CM_RTU = 0x14 };

struct datagram {
	__u8 bth[12];
	__u8 deth[8];
	__u8 mad[24];
	__u8 cm[232];
	__u8 icrc[4];
};

static int host_netns, peer_netns;

void peer_init(const char *netns_path)
{
	host_netns = open("/proc/self/ns/net", O_RDONLY);
	peer_netns = open(netns_path, O_RDONLY);
	if (host_netns < 0 || peer_netns < 0)
		err(1, "%s", netns_path);
}

static void set_option(int fd, int level, int name, int value)
{
	if (setsockopt(fd, level, name, &value, sizeof(value)))
		err(1, "socket option %d", name);
}

static int peer_socket(const struct peer *peer, int type, unsigned short port)
{
	union address own = with_port(peer->own, port);
	int fd;

	if (setns(peer_netns, CLONE_NEWNET))
		err(1, "setns");
	fd = socket(own.sa.sa_family, type | SOCK_NONBLOCK, 0);
	if (setns(host_netns, CLONE_NEWNET) || fd < 0 || bind(fd, &own.sa, sizeof(own)))
		err(1, "the peer's socket");
	return fd;
}

static void put(__u8 *field, int size, __u64 value)
{
	for (; size--; value >>= 8)
		field[size] = value;
}

static __u64 get(const __u8 *field, int size)
{
	__u64 value = 0;

	while (size--)
		value = value << 8 | *field++;
	return value;
}

static __u32 crc32(__u32 crc, const void *data, size_t size)
{
	for (const __u8 *byte = data; size--; byte++) {
		crc ^= *byte;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return crc;
}

/* The checksum covers the IP and UDP headers, with ones for whatever routers change. */
static void roce_seal(struct datagram *datagram, const union address *from,
		      const union address *to)
{
	const size_t udp_size = sizeof(struct udphdr) + sizeof(*datagram);
	__u8 headers[8 + 40 + 8], *ip = headers + 8, *udp;
	__u32 crc;

	memset(headers, 0xff, sizeof(headers));
	if (from->sa.sa_family == AF_INET) {
		udp = ip + 20;
		ip[0] = 0x45;
		put(ip + 2, 2, 20 + udp_size);
		/* An unconnected socket that may not fragment sends the identifier 0. */
		put(ip + 4, 4, 0x4000);
		ip[9] = IPPROTO_UDP;
		memcpy(ip + 12, &from->in.sin_addr, 4);
		memcpy(ip + 16, &to->in.sin_addr, 4);
	} else {
		udp = ip + 40;
		ip[0] = 0x6f;
		put(ip + 4, 2, udp_size);
		ip[6] = IPPROTO_UDP;
		memcpy(ip + 8, &from->in6.sin6_addr, 16);
		memcpy(ip + 24, &to->in6.sin6_addr, 16);
	}
	put(udp, 2, ROCE_PORT);
	put(udp + 2, 2, ROCE_PORT);
	put(udp + 4, 2, udp_size);

	datagram->bth[4] = 0xff;
	crc = crc32(~0U, headers, udp + 8 - headers);
	crc = htole32(~crc32(crc, datagram, sizeof(*datagram) - sizeof(crc)));
	datagram->bth[4] = 0;
	memcpy(datagram->icrc, &crc, sizeof(crc));
}

/* Sends @datagram from QP 1 to QP 1. The port serves as the peer's communication ID. */
static void roce_send(struct peer *peer, struct datagram *datagram, int type, union address to)
{
	put(datagram->bth, 8, 0x6400ffff00000001);
	put(datagram->deth, 8, 0x8001000000000001);
	put(datagram->mad, 4, 0x01070203);
	put(datagram->mad + 8, 8, peer->port);
	put(datagram->mad + 16, 2, type);
	put(datagram->cm, 4, peer->port);

	to = with_port(to, ROCE_PORT);
	roce_seal(datagram, &peer->own, &to);
	if (sendto(peer->fd, datagram, sizeof(*datagram), 0, &to.sa, sizeof(to)) < 0)
		err(1, "the peer's datagram");
}

/* Writes an address in 16 bytes, with @prefix before one of IPv4. */
static void put_address(__u8 *field, const union address *address, __u16 prefix)
{
	if (address->sa.sa_family == AF_INET6) {
		memcpy(field, &address->in6.sin6_addr, 16);
	} else {
		put(field + 10, 2, prefix);
		memcpy(field + 12, &address->in.sin_addr, 4);
	}
}

static void roce_request(struct peer *peer)
{
	struct datagram datagram = {};
	__u8 *req = datagram.cm, *ip_header = req + 140;

	put(req + 8, 8, SERVICE_TCP | peer->port);
	put(req + 16, 8, 1);		/* the adapter's GUID */
	put(req + 32, 3, peer->port);	/* the QP number */
	req[43] = 20 << 3;		/* both response timeouts are 4 s */
	req[47] = 20 << 3 | 7;
	put(req + 48, 2, 0xffff);	/* the partition */
	req[50] = 3 << 4 | 7;		/* an MTU of 1024 */
	req[51] = 15 << 4;		/* retries */
	put(req + 52, 4, 0xffffffff);	/* no LIDs */
	put_address(req + 56, &peer->own, 0xffff);
	put_address(req + 72, &peer->host, 0xffff);
	req[93] = 64;			/* the hop limit */
	req[95] = 14 << 3;		/* the ACK timeout */

	ip_header[1] = peer->own.sa.sa_family == AF_INET ? 0x40 : 0x60;
	put(ip_header + 2, 2, peer->port);
	put_address(ip_header + 4, &peer->own, 0);
	put_address(ip_header + 20, &peer->host, 0);
	roce_send(peer, &datagram, CM_REQ, peer->host);
}

static bool roce_receive(struct peer *peer)
{
	struct datagram got, answer = {};
	union address from;
	socklen_t size = sizeof(from);
	int type;

	if (recvfrom(peer->fd, &got, sizeof(got), 0, &from.sa, &size) != sizeof(got))
		return true;
	type = get(got.mad + 16, 2);
	memcpy(answer.cm + 4, got.cm, 4);

	if (type == CM_REQ && get(got.cm + 14, 2) == peer->port) {
		put(answer.cm + 12, 3, peer->port);	/* the QP number */
		put(answer.cm + 28, 8, 1);		/* the adapter's GUID */
		roce_send(peer, &answer, CM_REP, from);
	} else if (get(got.cm + 4, 4) == peer->port) {
		if (type == CM_REP)
			roce_send(peer, &answer, CM_RTU, from);
		return type != CM_REJ;
	}
	return true;
}

static bool mpa_receive(struct peer *peer)
{
	static const char request[MPA_HEADER_SIZE] = "MPA ID Req Frame\0\1";
	char frame[512];
	ssize_t size;

	if (peer->listening) {
		int fd = accept(peer->fd, NULL, NULL);

		close(peer->fd);
		peer->fd = fd;
		peer->listening = false;
		return fd >= 0;
	}
	if (peer->events == POLLOUT) {
		peer->events = POLLIN;
		return send(peer->fd, request, sizeof(request), MSG_NOSIGNAL) > 0;
	}

	size = read(peer->fd, frame, sizeof(frame));
	if (size < MPA_HEADER_SIZE)
		return false;
	/* Nothing after the first frame is of interest. */
	peer->events = 0;
	if (peer->dials)
		return !(frame[16] & MPA_REJECT);

	/* A reply that agrees to everything differs from the request in one letter. */
	frame[strlen("MPA ID Re")] = 'p';
	return send(peer->fd, frame, size, MSG_NOSIGNAL) == size;
}

/* Opens the peer's socket, and dials or listens. The caller closes @peer->fd. */
void peer_start(struct peer *peer)
{
	union address host = with_port(peer->host, peer->port);

	peer->events = POLLIN;
	if (!peer->iwarp) {
		peer->fd = peer_socket(peer, SOCK_DGRAM, ROCE_PORT);
		if (peer->own.sa.sa_family == AF_INET)
			set_option(peer->fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
		else
			set_option(peer->fd, IPPROTO_UDP, UDP_NO_CHECK6_RX, 1);
		peer_repeat(peer);
	} else if (peer->dials) {
		peer->fd = peer_socket(peer, SOCK_STREAM, 0);
		peer->events = POLLOUT;
		if (connect(peer->fd, &host.sa, sizeof(host)) && errno != EINPROGRESS)
			err(1, "the peer's connect");
	} else {
		peer->fd = peer_socket(peer, SOCK_STREAM, peer->port);
		peer->listening = true;
		if (listen(peer->fd, 1))
			err(1, "the peer's listen");
	}
}

/* Sends a RoCE request again: ib_cm drops one if it cannot resolve the way back in time. */
void peer_repeat(struct peer *peer)
{
	if (peer->dials && !peer->iwarp)
		roce_request(peer);
}

/* Handles what poll() has reported on @peer->fd. Returns false if the host has refused. */
bool peer_receive(struct peer *peer)
{
	return peer->iwarp ? mpa_receive(peer) : roce_receive(peer);
}
