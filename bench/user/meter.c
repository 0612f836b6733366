// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A window is what one figure covers. Its time ends when the work returns. Its
 * instructions, which the emulator counts, include what the work left behind:
 * workers, timewait and RCU callbacks.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "../counter/marks.h"
#include "load.h"

/* Aligned, so that it lies in one page. */
#define mark(code) ({ asm volatile(".balign 8; nopl %c0(%%rax)" : : "i"(code) : "memory"); })

#define WORKERS_MS 20

static long long opened;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void wait_for_workers(void)
{
	int running;

	do {
		FILE *file;

		usleep(WORKERS_MS * 1000);
		file = fopen("/proc/loadavg", "r");
		must(file && fscanf(file, "%*f %*f %*f %d", &running) == 1);
		fclose(file);
	} while (running > 1);
}

void meter_settle(int linger_ms)
{
	usleep(linger_ms * 1000);
	/* A callback may queue work, which may queue a callback. */
	for (int i = 0; i < 2; i++) {
		wait_for_workers();
		in_kernel("drain", OWN_ADDRESS, 0, 0);
	}
}

void meter_open(void)
{
	meter_settle(0);
	mark(MARK_OPEN);
	opened = now();
}

void meter_close(const char *name, long load, int operations, int linger_ms)
{
	long long elapsed = now() - opened;

	meter_settle(linger_ms);
	mark(MARK_CLOSE);
	printf("window %s %ld %d %lld\n", name, load, operations, elapsed);
	fflush(stdout);
}

void meter_value(const char *name, long load, double value)
{
	printf("value %s %ld %f\n", name, load, value);
	fflush(stdout);
}

long meter_kernel_bytes(void)
{
	long kilobytes, total = 0;
	char line[128];
	FILE *file;

	meter_settle(0);
	file = fopen("/proc/meminfo", "r");
	must(file);
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "SUnreclaim: %ld", &kilobytes) == 1 ||
		    sscanf(line, "SReclaimable: %ld", &kilobytes) == 1 ||
		    sscanf(line, "VmallocUsed: %ld", &kilobytes) == 1 ||
		    sscanf(line, "Percpu: %ld", &kilobytes) == 1)
			total += kilobytes;
	fclose(file);
	return total * 1024;
}
