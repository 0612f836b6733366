/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef UCMA_TEST_COMMON_H
#define UCMA_TEST_COMMON_H

#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "ucm.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define PATIENCE_MS 60000

static inline void expect(const char *name, long wanted, long got)
{
	if (got == wanted)
		printf("ok - %s\n", name);
	else
		printf("not ok - %s: expected %ld, got %ld\n", name, wanted, got);
	fflush(stdout);
}

/* A step of the set-up, which ends the program if it fails. */
#define must(call) must_succeed(call, __FILE__, __LINE__)

static inline int must_succeed(int ret, const char *file, int line)
{
	if (ret < 0)
		errx(1, "%s:%d: set-up failed with %d", file, line, ret);
	return ret;
}

static inline struct ucm_id new_id(int fd, __u16 ps)
{
	struct ucm_id id;

	must(ucm_create(fd, ps, 0, 1, &id));
	return id;
}

static inline struct ucm_id bound_id(int fd, __u16 ps, const char *address, unsigned int port)
{
	union ucm_addr addr = ucm_ip(address, port);
	struct ucm_id id = new_id(fd, ps);

	must(ucm_bind(id, &addr));
	return id;
}

/* Returns the type of the next event, or -errno. */
static inline int next_event(int fd, int timeout_ms)
{
	struct rdma_ucm_event_resp event;

	return ucm_get_event(fd, &event, timeout_ms) ?: (int)event.event;
}

static inline int delete_device(const char *name)
{
	char command[64];

	snprintf(command, sizeof(command), "rdma link delete %s", name);
	return system(command) ? -EIO : 0;
}

#endif
