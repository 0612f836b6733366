/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef TOPOLOGY_PEER_H
#define TOPOLOGY_PEER_H

#include <netinet/in.h>
#include <stdbool.h>

union address {
	struct sockaddr sa;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

/**
 * struct peer - the remote host's end of one connection
 * @iwarp: it speaks MPA over TCP, and not InfiniBand's CM over RoCE v2
 * @dials: it sends the request
 * @own: its address, without a port
 * @host: the address that it dials, without a port
 * @port: the listener's port, which no other connection of the run has
 * @fd: the socket to poll
 * @events: what to poll @fd for
 * @listening: @fd is a TCP listener
 */
struct peer {
	bool iwarp;
	bool dials;
	union address own;
	union address host;
	unsigned short port;
	int fd;
	short events;
	bool listening;
};

static inline union address with_port(union address address, unsigned short port)
{
	/* Both families keep the port in the same place. */
	address.in.sin_port = htons(port);
	return address;
}

void peer_init(const char *netns_path);
void peer_start(struct peer *peer);
void peer_repeat(struct peer *peer);
bool peer_receive(struct peer *peer);

#endif /* TOPOLOGY_PEER_H */
