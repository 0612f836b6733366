// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connections without QPs through librdmacm: one thread and one channel serve both ends. */
#include <net/if_arp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "load.h"

#define DEAD_PEERS	1000
#define LIVE_BURSTS	16
/* Above those that hawser_bench.ko makes up. */
#define FIRST_QP_NUM	0x900000

struct burst {
	int count;
	int accepted;
	struct rdma_cm_id *active[BURST];
	struct rdma_cm_id *passive[BURST];
};

static struct rdma_event_channel *channel;
static struct sockaddr_in server;
static long long probe_started;

/* ib_cm takes a QP number that is already connected for a stale connection. */
__u32 qp_num_new(void)
{
	static atomic_uint last = FIRST_QP_NUM;

	return ++last;
}

void id_connect(struct rdma_cm_id *id)
{
	must(!rdma_connect(id, &(struct rdma_conn_param){ .qp_num = qp_num_new() }));
}

/* Returns whether one end has finished connecting or disconnecting. */
static bool take_step(struct burst *burst, struct rdma_cm_event *event)
{
	struct rdma_cm_id *id = event->id;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		must(!rdma_resolve_route(id, FOREVER_MS));
		return false;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		id_connect(id);
		return false;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		must(burst->accepted < burst->count);
		burst->passive[burst->accepted++] = id;
		id->context = burst;
		must(!rdma_accept(id, &(struct rdma_conn_param){ .qp_num = qp_num_new() }));
		return false;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		must(!rdma_establish(id));
		return true;
	case RDMA_CM_EVENT_ESTABLISHED:
		return true;
	case RDMA_CM_EVENT_DISCONNECTED:
		must(!id->context || !rdma_disconnect(id));
		return true;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return false;
	default:
		errx(1, "%s, status %d", rdma_event_str(event->event), event->status);
	}
}

static void finish_both_ends(struct burst *burst)
{
	for (int left = 2 * burst->count; left;) {
		struct rdma_cm_event *event;

		must(!rdma_get_cm_event(channel, &event));
		left -= take_step(burst, event);
		rdma_ack_cm_event(event);
	}
}

static void burst_open(struct burst *burst, int count)
{
	burst->count = count;
	burst->accepted = 0;
	for (int i = 0; i < count; i++)
		burst->active[i] = id_resolving(channel, server);
	finish_both_ends(burst);
}

static void burst_close(struct burst *burst)
{
	for (int i = 0; i < burst->count; i++)
		must(!rdma_disconnect(burst->active[i]));
	finish_both_ends(burst);
	for (int i = 0; i < burst->count; i++)
		must(!rdma_destroy_id(burst->active[i]));
	for (int i = 0; i < burst->count; i++)
		must(!rdma_destroy_id(burst->passive[i]));
}

static void cycle(int count)
{
	struct burst burst;

	for (; count > 0; count -= BURST) {
		burst_open(&burst, count < BURST ? count : BURST);
		burst_close(&burst);
	}
}

/* The listener has an address, so librdmacm keeps the device open. */
void healthy_serve(const char *address)
{
	struct rdma_cm_id *listener;

	server = ip_address(address, 0, HEALTHY_PORT);
	channel = channel_new();
	listener = id_new(channel);
	must(!rdma_bind_addr(listener, (struct sockaddr *)&server));
	must(!rdma_listen(listener, BURST));
	cycle(BURST);
	meter_settle(TIMEWAIT_MS);
}

/* The next probe counts from now, however long its thread then waits for the processor. */
void healthy_start_clock(void)
{
	probe_started = meter_now();
}

/* One connection. Its connect lasts from creating the id until both ends are established. */
void healthy_probe(struct series *connects, struct series *disconnects)
{
	long long start = probe_started ?: meter_now(), connected;
	struct burst burst;

	probe_started = 0;
	burst_open(&burst, 1);
	connected = meter_now();
	burst_close(&burst);
	series_add(connects, connected - start);
	if (disconnects)
		series_add(disconnects, meter_now() - connected);
}

void load_connect_user(char **words)
{
	healthy_serve(OWN_ADDRESS);
	meter_open();
	cycle(OPERATIONS);
	meter_close("connect-user", 0, OPERATIONS, TIMEWAIT_MS);
}

static void change_neighbour(void)
{
	struct sockaddr_in peer = ip_address(CHANGING_PEER, 0, 0);
	static struct arpreq request = {
		.arp_ha = { .sa_family = ARPHRD_ETHER, .sa_data = { 2 } },
		.arp_flags = ATF_COM | ATF_PERM,
		.arp_dev = NETDEV,
	};
	static int fd;

	if (!fd)
		fd = socket(AF_INET, SOCK_DGRAM, 0);
	memcpy(&request.arp_pa, &peer, sizeof(peer));
	request.arp_ha.sa_data[5]++;
	must(!ioctl(fd, SIOCSARP, &request));
}

/*
 * dead COUNT...: set-up alone, while so many resolutions wait on silent peers.
 * Unless there are none, a neighbour gets a new address before each burst.
 */
void load_dead(char **words)
{
	struct rdma_event_channel *waiting = channel_new();
	static struct burst bursts[LIVE_BURSTS];
	int dead = 0;

	healthy_serve(OWN_ADDRESS);
	for (; *words; words++) {
		for (; dead < atoi(*words); dead++)
			id_resolving(waiting,
				     ip_address(SILENT_PEERS, dead % DEAD_PEERS, BENCH_PORT));

		meter_open();
		for (int i = 0; i < LIVE_BURSTS; i++) {
			if (dead)
				change_neighbour();
			burst_open(&bursts[i], BURST);
		}
		meter_close("dead", dead, LIVE_BURSTS * BURST, 0);

		channel_must_be_quiet(waiting);
		for (int i = 0; i < LIVE_BURSTS; i++)
			burst_close(&bursts[i]);
		meter_settle(TIMEWAIT_MS);
	}
}
