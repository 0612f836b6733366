// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connections in bursts. The floor and the connection manager share this driver. */
#include <linux/slab.h>

#include "bench.h"

struct burst {
	struct list_head node;
	unsigned int nr_active;
	atomic_t nr_passive;
	void *active[BURST];
	void *passive[BURST];
};

static const struct bench_stack *stack;
static struct burst *opening;
static LIST_HEAD(held);

/* ib_cm takes a QP number that is already connected for a stale connection. */
u32 burst_qp_num(void)
{
	static atomic_t last;

	return 0x1000 + (atomic_inc_return(&last) & 0x7fffff);
}

int burst_adopt(void *passive)
{
	struct burst *burst = READ_ONCE(opening);
	int slot = burst ? atomic_fetch_add_unless(&burst->nr_passive, 1, BURST) : BURST;

	if (slot == BURST)
		return -ENOSPC;
	burst->passive[slot] = passive;
	return 0;
}

/* Connects to args->extra consecutive addresses in turn. */
static int burst_open(const struct bench_args *args, unsigned int count)
{
	struct burst *burst = kzalloc(sizeof(*burst), GFP_KERNEL);
	int err;

	if (!burst)
		return -ENOMEM;

	list_add(&burst->node, &held);
	WRITE_ONCE(opening, burst);
	bench_expect(2 * count);
	while (burst->nr_active < count) {
		struct sockaddr_in peer = args->addr;
		void *id;

		be32_add_cpu(&peer.sin_addr.s_addr, burst->nr_active % args->extra);
		id = stack->connect(&peer);
		if (IS_ERR(id)) {
			bench_done(PTR_ERR(id));
			break;
		}
		burst->active[burst->nr_active++] = id;
	}
	err = bench_wait();
	WRITE_ONCE(opening, NULL);
	return err;
}

static void burst_destroy_newest(void)
{
	struct burst *burst = list_first_entry(&held, struct burst, node);

	for (int i = 0; i < burst->nr_active; i++)
		stack->destroy(burst->active[i]);
	for (int i = 0; i < atomic_read(&burst->nr_passive); i++)
		stack->destroy(burst->passive[i]);
	list_del(&burst->node);
	kfree(burst);
}

static int burst_close_newest(void)
{
	struct burst *burst = list_first_entry(&held, struct burst, node);
	int err = 0;

	bench_expect(2 * burst->nr_active);
	for (int i = 0; i < burst->nr_active && !err; i++)
		err = stack->disconnect(burst->active[i]);
	err = err ?: bench_wait();
	if (!err)
		burst_destroy_newest();
	return err;
}

/* After a failure the ids stay until burst_stop(), as requests may still arrive. */
static int burst_run(const struct bench_args *args, bool close)
{
	int err = stack && args->extra ? 0 : -EINVAL;

	for (unsigned int made = 0; made < args->count && !err; made += BURST) {
		err = burst_open(args, min_t(unsigned int, args->count - made, BURST));
		if (!err && close)
			err = burst_close_newest();
	}
	return err;
}

int burst_cycle(const struct bench_args *args)
{
	return burst_run(args, true);
}

int burst_hold(const struct bench_args *args)
{
	return burst_run(args, false);
}

int burst_serve(const struct bench_stack *chosen, const struct bench_args *args)
{
	int err;

	burst_stop(args);
	err = chosen->serve(args);
	if (!err)
		stack = chosen;
	return err;
}

int burst_stop(const struct bench_args *args)
{
	if (!stack)
		return 0;

	stack->stop();
	while (!list_empty(&held))
		burst_destroy_newest();
	stack = NULL;
	return 0;
}
