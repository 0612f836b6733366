// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loads in which somebody else crowds the ports: TCP, a listener group, or one port's holders. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "../../include/uapi/rdma/hawser_option.h"
#include "load.h"

#define ROUNDS		200
/* The IPv6 address of NETDEV, whose holders clash with no listener on OWN_ADDRESS. */
#define OWN_ADDRESS6	"fd77::1"

static struct rdma_event_channel *channel;

static void measure(const char *name, long load, void (*operation)(void))
{
	operation();
	meter_open();
	for (int i = 0; i < ROUNDS; i++)
		operation();
	meter_close(name, load, ROUNDS, 0);
}

/* The listener has an address, so librdmacm keeps the device open. */
static void listen_on(int port)
{
	struct sockaddr_in own = ip_address(OWN_ADDRESS, 0, port);
	struct rdma_cm_id *id = id_new(channel);

	must(!rdma_bind_addr(id, (struct sockaddr *)&own));
	must(!rdma_listen(id, BURST));
}

static void resolve_once(void)
{
	must(!rdma_destroy_id(id_routed(channel, ip_address(KNOWN_PEER, 0, BENCH_PORT))));
}

/* tcp PERCENT...: resolutions on RoCE while TCP holds so much of the ephemeral range. */
void load_tcp(char **words)
{
	FILE *range = fopen("/proc/sys/net/ipv4/ip_local_port_range", "r");
	struct rlimit files = { 1 << 17, 1 << 17 };
	int low, high, held = 0;

	must(range && fscanf(range, "%d %d", &low, &high) == 2);
	must(!setrlimit(RLIMIT_NOFILE, &files));
	channel = channel_new();
	listen_on(BENCH_PORT);

	for (; *words; words++) {
		for (; held < (high - low + 1) * atoi(*words) / 100; held++) {
			struct sockaddr_in any = ip_address("0.0.0.0", 0, low + held);
			int fd = socket(AF_INET, SOCK_STREAM, 0);

			/* An earlier load's connection may still have the port. */
			if (bind(fd, (struct sockaddr *)&any, sizeof(any)))
				must(errno == EADDRINUSE);
		}
		measure("tcp", atoi(*words), resolve_once);
	}
}

static int allow_group(struct rdma_cm_id *id)
{
	return rdma_set_option(id, HAWSER_LEVEL_SET, HAWSER_OPT_REUSEPORT, &(__u32){ 1 },
			       sizeof(__u32));
}

static struct rdma_cm_id *member_new(void)
{
	struct sockaddr_in own = ip_address(OWN_ADDRESS, 0, BENCH_PORT);
	struct rdma_cm_id *id = id_new(channel);

	must(!allow_group(id));
	must(!rdma_bind_addr(id, (struct sockaddr *)&own));
	must(!rdma_listen(id, BURST));
	return id;
}

static void join_once(void)
{
	must(!rdma_destroy_id(member_new()));
}

/* group MEMBERS...: one more id joins a listener group of that size, and leaves it. */
void load_group(char **words)
{
	int members = 0;

	channel = channel_new();
	/* Stock has no listener groups, and so gets no figure. */
	if (allow_group(id_new(channel)) && errno == ENOSYS)
		return;

	for (; *words; words++) {
		for (; members < atoi(*words); members++)
			member_new();
		measure("group", members, join_once);
	}
}

static struct rdma_cm_id *holder_new(void)
{
	struct sockaddr_in6 own = { .sin6_family = AF_INET6, .sin6_port = htons(BENCH_PORT) };
	struct rdma_cm_id *id = id_new(channel);

	must(inet_pton(AF_INET6, OWN_ADDRESS6, &own.sin6_addr) == 1);
	must(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &(int){ 1 },
			      sizeof(int)));
	must(!rdma_bind_addr(id, (struct sockaddr *)&own));
	return id;
}

static void bind_once(void)
{
	must(!rdma_destroy_id(holder_new()));
}

/* The request is rejected, so that no connection lingers into the next figure. */
static void request_once(void)
{
	struct rdma_cm_id *client = id_routed(channel, ip_address(OWN_ADDRESS, 0, BENCH_PORT));
	struct rdma_cm_id *server;

	id_connect(client);
	server = channel_expect(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	must(!rdma_reject(server, NULL, 0));
	channel_expect(channel, RDMA_CM_EVENT_REJECTED);
	must(!rdma_destroy_id(server));
	must(!rdma_destroy_id(client));
}

/*
 * holders COUNT...: a bind, and a request, at a port that so many ids hold on another
 * address. The listener comes after half of them, so that it is at neither end of any list.
 */
void load_holders(char **words)
{
	for (; *words; words++) {
		int count = atoi(*words);

		channel = channel_new();
		for (int i = 0; i < count; i++) {
			if (i == count / 2)
				listen_on(BENCH_PORT);
			holder_new();
		}
		measure("holders-bind", count, bind_once);
		measure("holders-request", count, request_once);
		rdma_destroy_event_channel(channel);
	}
}
