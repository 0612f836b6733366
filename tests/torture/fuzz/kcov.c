// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which code a program reached, in our own thread and in ib_cm's. */
#include <fcntl.h>
#include <linux/kcov.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

#define TRACE_WORDS	0x10000
#define MAP_SIZE	0x100000
/* ib_cm_glue/request.c has the first handle, and ib_cm/ibcm.h the next two. */
#define FIRST_HANDLE	0x4857

enum section { REQUESTS, MESSAGES, EVENTS, NR_SECTIONS };

/* The first word counts those that follow. */
static unsigned long *own, *remote[NR_SECTIONS];
static bool edges[MAP_SIZE], blocks[MAP_SIZE];
static unsigned int nr_blocks;
static bool found_more;
static sem_t following;

static int trace_open(unsigned long **trace)
{
	int fd = must(open("/sys/kernel/debug/kcov", O_RDWR));

	must(ioctl(fd, KCOV_INIT_TRACE, TRACE_WORDS));
	*trace = mmap(NULL, TRACE_WORDS * sizeof(**trace), PROT_READ | PROT_WRITE, MAP_SHARED,
		      fd, 0);
	return fd;
}

/* A thread can have only one trace. */
static void *follow(void *argument)
{
	enum section section = (uintptr_t)argument;
	struct kcov_remote_arg wanted = {
		.trace_mode = KCOV_TRACE_PC, .area_size = TRACE_WORDS,
		.common_handle = FIRST_HANDLE + section,
	};

	must(ioctl(trace_open(&remote[section]), KCOV_REMOTE_ENABLE, &wanted));
	sem_post(&following);
	for (;;)
		pause();
	return NULL;
}

void kcov_open(void)
{
	pthread_t thread;

	sem_init(&following, 0, 0);
	for (uintptr_t section = 0; section < NR_SECTIONS; section++) {
		must(-pthread_create(&thread, NULL, follow, (void *)section));
		sem_wait(&following);
	}
	must(ioctl(trace_open(&own), KCOV_ENABLE, KCOV_TRACE_PC));
}

void kcov_start(void)
{
	__atomic_store_n(own, 0, __ATOMIC_RELAXED);
	for (int section = 0; section < NR_SECTIONS; section++)
		__atomic_store_n(remote[section], 0, __ATOMIC_RELAXED);
	found_more = false;
}

static void harvest(unsigned long *trace)
{
	unsigned long count = __atomic_load_n(trace, __ATOMIC_RELAXED), previous = 0;

	for (unsigned long i = 1; i <= count; i++) {
		unsigned long block = trace[i] % ARRAY_SIZE(blocks);
		unsigned long edge = (block ^ previous * 0x9e3779b1) % ARRAY_SIZE(edges);

		nr_blocks += !blocks[block];
		found_more |= !edges[edge];
		blocks[block] = true;
		edges[edge] = true;
		previous = block;
	}
	__atomic_store_n(trace, 0, __ATOMIC_RELAXED);
}

void kcov_harvest(void)
{
	harvest(own);
	for (int section = 0; section < NR_SECTIONS; section++)
		harvest(remote[section]);
}

/* A section's trace appears when it ends. */
static bool await_section(enum section section, int timeout_ms)
{
	for (int ms = 0; ms < timeout_ms; ms += 2) {
		if (__atomic_load_n(remote[section], __ATOMIC_RELAXED)) {
			harvest(remote[section]);
			return true;
		}
		usleep(2000);
	}
	return false;
}

/* ib_cm keeps some requests to itself, so this may time out. */
bool kcov_await_request(void)
{
	return await_section(REQUESTS, 60);
}

bool kcov_await_message(void)
{
	return await_section(MESSAGES, PATIENCE_MS);
}

bool kcov_found_more(void)
{
	kcov_harvest();
	return found_more;
}

unsigned int kcov_blocks(void)
{
	return nr_blocks;
}
