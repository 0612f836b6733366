// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Healthy connections, while our requests wait on hosts that never answer, one on each. */
#include <stdlib.h>
#include <unistd.h>

#include "load.h"

/* Probes go on for longer than the wait between two repeats, and keep step with no timer. */
#define PROBING_NS	5000000000LL
#define PROBE_GAP_MS	97
#define POLL_MS		50
/* With a connect as slow as this, the requests would expire before a count had ended. */
#define STALLED_NS	1000000000

static long packets_sent(void)
{
	return meter_read("/sys/class/net/" NETDEV "/statistics/tx_packets");
}

static struct rdma_event_channel *requests_start(int count)
{
	struct rdma_event_channel *channel = channel_new();

	for (int i = 0; i < count; i++) {
		struct sockaddr_in host = ip_address(SILENT_HOSTS, i, BENCH_PORT);

		id_connect(id_routed(channel, host));
	}
	meter_settle(0);
	return channel;
}

static void requests_end(struct rdma_event_channel *channel)
{
	channel_must_be_quiet(channel);
	rdma_destroy_event_channel(channel);
	meter_settle(2 * TIMEWAIT_MS);
}

/* silent COUNT...: the times of a healthy connect and disconnect. */
void load_silent(char **words)
{
	healthy_serve(OWN_ADDRESS);
	for (; *words; words++) {
		int count = atoi(*words);
		struct rdma_event_channel *waiting = requests_start(count);
		struct series connects = {}, disconnects = {};
		long long end = meter_now() + PROBING_NS;

		do {
			usleep(PROBE_GAP_MS * 1000);
			healthy_probe(&connects, &disconnects);
		} while (meter_now() < end);
		meter_time("silent-connect", count, series_median(&connects));
		meter_time("silent-worst", count, series_worst(&connects));
		meter_time("silent-disconnect", count, series_median(&disconnects));
		requests_end(waiting);
	}
}

static void wait_for_packets(long total)
{
	while (packets_sent() < total)
		usleep(POLL_MS * 1000);
}

/*
 * silent-cost COUNT: the instructions of a connection. Two windows each cover one
 * repeat of every request, and only the second has connections, so that the
 * repeats' own cost can be taken off.
 */
void load_silent_cost(char **words)
{
	struct rdma_event_channel *waiting;
	struct series connects = {};
	int count = atoi(*words);
	long before;

	healthy_serve(OWN_ADDRESS);
	in_kernel("serve", OWN_ADDRESS, 0, 0);
	kernel_connections("silent-cost", 0, 1);

	before = packets_sent();
	waiting = requests_start(count);
	healthy_probe(&connects, NULL);
	if (series_worst(&connects) < STALLED_NS) {
		wait_for_packets(before + 2 * count);
		meter_open();
		wait_for_packets(before + 3 * count);
		meter_close("silent-repeats", count, OPERATIONS, 0);

		meter_open();
		in_kernel("cycle", OWN_ADDRESS, OPERATIONS, 1);
		wait_for_packets(before + 4 * count);
		meter_close("silent-cost", count, OPERATIONS, 0);
	}
	in_kernel("stop", OWN_ADDRESS, 0, 0);
	requests_end(waiting);
}
