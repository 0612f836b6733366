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
#define REQUEST_HANDLE	0x4857	/* as in ib_cm_glue/request.c */

/* The first word counts those that follow. */
static unsigned long *own, *requests;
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
static void *follow_requests(void *unused)
{
	struct kcov_remote_arg remote = {
		.trace_mode = KCOV_TRACE_PC, .area_size = TRACE_WORDS,
		.common_handle = REQUEST_HANDLE,
	};

	must(ioctl(trace_open(&requests), KCOV_REMOTE_ENABLE, &remote));
	sem_post(&following);
	for (;;)
		pause();
	return unused;
}

void kcov_open(void)
{
	pthread_t thread;

	sem_init(&following, 0, 0);
	must(-pthread_create(&thread, NULL, follow_requests, NULL));
	sem_wait(&following);
	must(ioctl(trace_open(&own), KCOV_ENABLE, KCOV_TRACE_PC));
}

void kcov_start(void)
{
	__atomic_store_n(own, 0, __ATOMIC_RELAXED);
	__atomic_store_n(requests, 0, __ATOMIC_RELAXED);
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

/* ib_cm keeps some requests to itself, so this may time out. */
bool kcov_await_request(void)
{
	for (int tries = 0; tries < 30; tries++) {
		if (__atomic_load_n(requests, __ATOMIC_RELAXED)) {
			harvest(requests);
			return true;
		}
		usleep(2000);
	}
	return false;
}

bool kcov_found_more(void)
{
	harvest(own);
	harvest(requests);
	return found_more;
}

unsigned int kcov_blocks(void)
{
	return nr_blocks;
}
