// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loads through librdmacm that make no connection. */
#include <arpa/inet.h>
#include <poll.h>
#include <stdlib.h>

#include "load.h"

#define FIRST_EPHEMERAL_PORT	32768
#define BINDS			200

struct sockaddr_in ip_address(const char *text, int offset, int port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(inet_network(text) + offset),
	};
}

struct rdma_event_channel *channel_new(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	must(channel);
	return channel;
}

static bool channel_has_event(struct rdma_event_channel *channel)
{
	return poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, 0);
}

void channel_must_be_quiet(struct rdma_event_channel *channel)
{
	if (channel_has_event(channel))
		errx(1, "an id that should still be waiting has an event");
}

/* Returns the id of the next event, which must be of this type. */
struct rdma_cm_id *channel_expect(struct rdma_event_channel *channel,
				  enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	must(!rdma_get_cm_event(channel, &event));
	if (event->event != type)
		errx(1, "%s, status %d", rdma_event_str(event->event), event->status);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

struct rdma_cm_id *id_new(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id;

	must(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	return id;
}

struct rdma_cm_id *id_resolving(struct rdma_event_channel *channel, struct sockaddr_in peer)
{
	struct rdma_cm_id *id = id_new(channel);

	must(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&peer, FOREVER_MS));
	return id;
}

struct rdma_cm_id *id_routed(struct rdma_event_channel *channel, struct sockaddr_in peer)
{
	struct rdma_cm_id *id = id_resolving(channel, peer);

	channel_expect(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	must(!rdma_resolve_route(id, FOREVER_MS));
	return channel_expect(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

static void resolve_burst(struct rdma_event_channel *channel, int count)
{
	struct sockaddr_in peer = ip_address(KNOWN_PEER, 0, BENCH_PORT);
	struct rdma_cm_id *ids[BURST];

	for (int i = 0; i < count; i++)
		ids[i] = id_resolving(channel, peer);
	for (int i = 0; i < 2 * count; i++) {
		struct rdma_cm_event *event;

		must(!rdma_get_cm_event(channel, &event));
		if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED)
			must(!rdma_resolve_route(event->id, FOREVER_MS));
		else if (event->event != RDMA_CM_EVENT_ROUTE_RESOLVED)
			errx(1, "%s", rdma_event_str(event->event));
		rdma_ack_cm_event(event);
	}
	for (int i = 0; i < count; i++)
		must(!rdma_destroy_id(ids[i]));
}

/* librdmacm closes a device with its last id, and opens it again for the next. */
static void keep_device_open(void)
{
	struct sockaddr_in own = ip_address(OWN_ADDRESS, 0, BENCH_PORT);

	must(!rdma_bind_addr(id_new(channel_new()), (struct sockaddr *)&own));
}

void load_resolve_user(char **words)
{
	struct rdma_event_channel *channel = channel_new();

	keep_device_open();
	resolve_burst(channel, BURST);
	meter_open();
	for (int left = OPERATIONS; left > 0; left -= BURST)
		resolve_burst(channel, left < BURST ? left : BURST);
	meter_close("resolve-user", 0, OPERATIONS, 0);
}

/* close COUNT...: a channel whose ids each have an unread event. */
void load_close(char **words)
{
	struct sockaddr_in peer = ip_address(KNOWN_PEER, 0, BENCH_PORT);

	for (; *words; words++) {
		struct rdma_event_channel *channel = channel_new();
		long before = meter_kernel_bytes();
		int count = atoi(*words);

		for (int i = 0; i < count; i++)
			id_resolving(channel, peer);
		meter_value("close-bytes", count, (double)(meter_kernel_bytes() - before) / count);
		must(channel_has_event(channel));

		meter_open();
		rdma_destroy_event_channel(channel);
		meter_close("close", count, count, 0);
	}
}

/* cancel COUNT...: resolutions of one silent neighbour, newest first. */
void load_cancel(char **words)
{
	struct sockaddr_in peer = ip_address(SILENT_PEERS, 0, BENCH_PORT);
	struct rdma_event_channel *channel = channel_new();

	for (; *words; words++) {
		int count = atoi(*words);
		struct rdma_cm_id **ids = calloc(count, sizeof(*ids));

		must(ids);
		for (int i = 0; i < count; i++)
			ids[i] = id_resolving(channel, peer);
		channel_must_be_quiet(channel);

		meter_open();
		for (int i = count; i--;)
			must(!rdma_destroy_id(ids[i]));
		meter_close("cancel", count, count, 0);
		free(ids);
	}
}

static struct rdma_cm_id *id_bound(struct rdma_event_channel *channel, int port)
{
	struct sockaddr_in own = ip_address(OWN_ADDRESS, 0, port);
	struct rdma_cm_id *id = id_new(channel);

	must(!rdma_bind_addr(id, (struct sockaddr *)&own));
	return id;
}

/* bind TAKEN...: create, bind to port 0 and destroy, while the lowest ports are taken. */
void load_bind(char **words)
{
	struct rdma_event_channel *channel = channel_new();
	long before = meter_kernel_bytes();
	int taken = 0;

	for (; *words; words++) {
		for (; taken < atoi(*words); taken++)
			id_bound(channel, FIRST_EPHEMERAL_PORT + taken);
		must(!rdma_destroy_id(id_bound(channel, 0)));

		meter_open();
		for (int i = 0; i < BINDS; i++)
			must(!rdma_destroy_id(id_bound(channel, 0)));
		meter_close("bind", taken, BINDS, 0);
	}
	meter_value("bind-bytes", 0, (double)(meter_kernel_bytes() - before) / taken);
}
