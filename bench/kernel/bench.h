/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef BENCH_H
#define BENCH_H

#include <linux/completion.h>
#include <linux/in.h>

#define BURST		64
#define BENCH_PORT	7000
#define BENCH_HOP_LIMIT	64
#define RESOLVE_MS	60000

struct bench_args {
	struct sockaddr_in addr;
	unsigned int count;
	unsigned int extra;	/* its meaning is the command's */
};

/* One way of making connections. Both ends of each call bench_done(). */
struct bench_stack {
	int (*serve)(const struct bench_args *args);
	void (*stop)(void);
	void *(*connect)(struct sockaddr_in *peer);
	int (*disconnect)(void *id);
	void (*destroy)(void *id);
};

extern const struct bench_stack floor_stack, ib_cm_stack, connect_stack;

struct ib_device *bench_device(const struct sockaddr_in *addr);
const struct ib_gid_attr *bench_gid(struct ib_device *device, const struct sockaddr_in *addr,
				    u8 *mac);
void bench_expect(unsigned int events);
void bench_done(int err);
int bench_wait(void);

int burst_serve(const struct bench_stack *stack, const struct bench_args *args);
int burst_adopt(void *passive);
u32 burst_qp_num(void);
int burst_cycle(const struct bench_args *args);
int burst_hold(const struct bench_args *args);
int burst_stop(const struct bench_args *args);

int resolve_cycle(const struct bench_args *args);
int resolve_sleepers(const struct bench_args *args);
int server_start(const struct bench_args *args);
int server_stop(const struct bench_args *args);
int listen_cycle(const struct bench_args *args);
int listen_floor(const struct bench_args *args);

#endif
