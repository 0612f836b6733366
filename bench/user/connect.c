// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connections without QPs through librdmacm: one thread and one channel serve both ends. */
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "load.h"

#define DEAD_PEERS	1000
#define LIVE_BURSTS	16

struct burst {
	int count;
	int accepted;
	struct rdma_cm_id *active[BURST];
	struct rdma_cm_id *passive[BURST];
};

static struct rdma_event_channel *channel;

static struct rdma_conn_param *next_qp(void)
{
	static struct rdma_conn_param param = { .qp_num = 0x1000 };

	param.qp_num++;
	return &param;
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
		must(!rdma_connect(id, next_qp()));
		return false;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		must(burst->accepted < burst->count);
		burst->passive[burst->accepted++] = id;
		id->context = burst;
		must(!rdma_accept(id, next_qp()));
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
	struct sockaddr_in peer = ip_address(OWN_ADDRESS, 0, BENCH_PORT);

	burst->count = count;
	burst->accepted = 0;
	for (int i = 0; i < count; i++)
		burst->active[i] = id_resolving(channel, peer);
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
static void serve_and_warm_up(void)
{
	struct sockaddr_in own = ip_address(OWN_ADDRESS, 0, BENCH_PORT);
	struct rdma_cm_id *listener;

	channel = channel_new();
	listener = id_new(channel);
	must(!rdma_bind_addr(listener, (struct sockaddr *)&own));
	must(!rdma_listen(listener, BURST));
	cycle(BURST);
	meter_settle(TIMEWAIT_MS);
}

void load_connect_user(char **words)
{
	serve_and_warm_up();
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

	serve_and_warm_up();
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
