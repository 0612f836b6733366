// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The loads that hawser_bench.ko runs. Each is warmed up by one burst. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "load.h"

#define LISTENS		200
#define SLEEP_MS	20
#define LIVE_ADDRESSES	8
#define IDLE_SECONDS	5
#define SENT		"/sys/class/infiniband/rxe0/ports/1/cm_tx_msgs/"

void in_kernel(const char *command, const char *address, int count, int extra)
{
	static int control;
	char line[64];
	int len = snprintf(line, sizeof(line), "%s %s %d %d", command, address, count, extra);

	if (!control)
		control = open("/sys/kernel/debug/hawser_bench", O_WRONLY | O_CLOEXEC);
	if (write(control, line, len) != len)
		err(1, "hawser_bench: %s", line);
}

void kernel_connections(const char *name, long load, int addresses)
{
	in_kernel("cycle", OWN_ADDRESS, BURST, addresses);
	meter_settle(TIMEWAIT_MS);
	meter_open();
	in_kernel("cycle", OWN_ADDRESS, OPERATIONS, addresses);
	meter_close(name, load, OPERATIONS, TIMEWAIT_MS);
}

void load_floor(char **words)
{
	in_kernel("serve-floor", OWN_ADDRESS, 0, 0);
	kernel_connections("floor", 0, 1);
	in_kernel("stop", OWN_ADDRESS, 0, 0);
}

void load_connect_ib_cm(char **words)
{
	in_kernel("serve-ib_cm", OWN_ADDRESS, 0, 0);
	kernel_connections("connect-ib_cm", 0, 1);
	in_kernel("stop", OWN_ADDRESS, 0, 0);
}

void load_connect_kernel(char **words)
{
	in_kernel("serve", OWN_ADDRESS, 0, 0);
	kernel_connections("connect-kernel", 0, 1);
	in_kernel("stop", OWN_ADDRESS, 0, 0);
}

/* The instructions of a second in which nobody makes a call. */
static void stay_idle(const char *name, long load)
{
	meter_open();
	sleep(IDLE_SECONDS);
	meter_close_now(name, load, IDLE_SECONDS);
}

/* live COUNT...: further connections while so many stay open, as they then do. */
void load_live(char **words)
{
	long live = 0;

	in_kernel("serve", OWN_ADDRESS, 0, 0);
	for (; *words; words++) {
		in_kernel("hold", OWN_ADDRESS, atoi(*words) - live, LIVE_ADDRESSES);
		live = atoi(*words);
		kernel_connections("live", live, LIVE_ADDRESSES);
	}
	stay_idle("idle", live);
}

/* Makes @count connections that stay open, and reports the memory of each of their ids. */
static void hold(const char *name, int count, int addresses)
{
	long before;

	in_kernel("serve", OWN_ADDRESS, 0, 0);
	before = meter_kernel_bytes();
	in_kernel("hold", OWN_ADDRESS, count, addresses);
	meter_value(name, 0, (meter_kernel_bytes() - before) / (2.0 * count));
}

/* keepalive COUNT ADDRESSES: idle connections, both of whose ends send probes, which are REPs. */
void load_keepalive(char **words)
{
	long count = atoi(words[0]), before;
	long long start;

	hold("keepalive-bytes", count, atoi(words[1]));
	sleep(IDLE_SECONDS);

	before = meter_read(SENT "rep");
	start = meter_now();
	stay_idle("keepalive", count);
	meter_value("keepalive-probes", count,
		    (meter_read(SENT "rep") - before) * 1e9 / (meter_now() - start));
	in_kernel("all-alive", OWN_ADDRESS, 0, 0);
}

/* memory COUNT */
void load_memory(char **words)
{
	hold("live-bytes", atoi(*words), 1);
	in_kernel("stop", OWN_ADDRESS, 0, 0);
	meter_settle(TIMEWAIT_MS);
}

static void repeated(const char *name, const char *command, const char *address, int count,
		     int extra)
{
	in_kernel(command, address, BURST, extra);
	meter_open();
	in_kernel(command, address, count, extra);
	meter_close(name, extra, count, 0);
}

void load_resolve_kernel(char **words)
{
	repeated("resolve-kernel", "resolve", KNOWN_PEER, OPERATIONS, 0);
}

/* listen BACKLOG... */
void load_listen(char **words)
{
	for (; *words; words++) {
		repeated("listen-floor", "listen-floor", SIW_ADDRESS, LISTENS, atoi(*words));
		repeated("listen", "listen", SIW_ADDRESS, LISTENS, atoi(*words));
	}
}

/* Not warmed up: starting the workers is part of the wait. */
void load_sleepers(char **words)
{
	meter_open();
	in_kernel("sleepers", KNOWN_PEER, BURST, SLEEP_MS);
	meter_close("sleepers", 0, 1, 0);
}
