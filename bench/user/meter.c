// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A window is what one figure covers. Its time ends when the work returns. Its
 * instructions, which the emulator counts, include what the work left behind:
 * workers, timewait and RCU callbacks.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../counter/marks.h"
#include "load.h"

/* Aligned, so that it lies in one page. */
#define mark(code) ({ asm volatile(".balign 8; nopl %c0(%%rax)" : : "i"(code) : "memory"); })

#define WORKERS_MS 20

static long long opened;

long long meter_now(void)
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
	opened = meter_now();
}

static void close_window(const char *name, long load, int operations, long long elapsed)
{
	mark(MARK_CLOSE);
	printf("window %s %ld %d %lld\n", name, load, operations, elapsed);
	fflush(stdout);
}

void meter_close(const char *name, long load, int operations, int linger_ms)
{
	long long elapsed = meter_now() - opened;

	meter_settle(linger_ms);
	close_window(name, load, operations, elapsed);
}

/* For work that never ends, and is counted by the time. */
void meter_close_now(const char *name, long load, int operations)
{
	close_window(name, load, operations, meter_now() - opened);
}

void meter_value(const char *name, long load, double value)
{
	printf("value %s %ld %f\n", name, load, value);
	fflush(stdout);
}

void meter_time(const char *name, long load, long long time)
{
	printf("time %s %ld %lld\n", name, load, time);
	fflush(stdout);
}

long meter_read(const char *path)
{
	FILE *file = fopen(path, "r");
	long number;

	must(file && fscanf(file, "%ld", &number) == 1);
	fclose(file);
	return number;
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

void series_add(struct series *series, long long time)
{
	must(series->count < (int)(sizeof(series->times) / sizeof(time)));
	series->times[series->count++] = time;
}

static int compare_times(const void *a, const void *b)
{
	long long first = *(const long long *)a, second = *(const long long *)b;

	return (first > second) - (first < second);
}

static long long series_ranked(struct series *series, int rank)
{
	qsort(series->times, series->count, sizeof(series->times[0]), compare_times);
	return series->times[rank];
}

long long series_median(struct series *series)
{
	return series_ranked(series, series->count / 2);
}

long long series_worst(struct series *series)
{
	return series_ranked(series, series->count - 1);
}
