// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ids that are created, resolved and destroyed, in bursts. */
#include <linux/delay.h>
#include <rdma/rdma_cm.h>

#include "bench.h"

static int resolve_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	int err;

	if (event->event != RDMA_CM_EVENT_ADDR_RESOLVED) {
		bench_done(event->event == RDMA_CM_EVENT_ROUTE_RESOLVED ? 0 : -EPROTO);
		return 0;
	}
	err = rdma_resolve_route(id, RESOLVE_MS);
	if (err)
		bench_done(err);
	return 0;
}

static int sleeper_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct bench_args *args = id->context;

	msleep(args->extra);
	bench_done(event->event == RDMA_CM_EVENT_ADDR_RESOLVED ? 0 : -EPROTO);
	return 0;
}

static int resolve_burst(struct bench_args *args, unsigned int count,
			 rdma_cm_event_handler handler)
{
	struct rdma_cm_id *ids[BURST];
	unsigned int made = 0;
	int err = 0;

	bench_expect(count);
	while (made < count && !err) {
		ids[made] = rdma_create_id(&init_net, handler, args, RDMA_PS_TCP, IB_QPT_RC);
		err = PTR_ERR_OR_ZERO(ids[made]) ?:
		      rdma_resolve_addr(ids[made++], NULL, (struct sockaddr *)&args->addr,
					RESOLVE_MS);
	}
	err = err ?: bench_wait();
	for (int i = 0; i < made; i++)
		rdma_destroy_id(ids[i]);
	return err;
}

static int resolve_bursts(struct bench_args args, rdma_cm_event_handler handler)
{
	int err = 0;

	for (unsigned int made = 0; made < args.count && !err; made += BURST)
		err = resolve_burst(&args, min_t(unsigned int, args.count - made, BURST), handler);
	return err;
}

int resolve_cycle(const struct bench_args *args)
{
	return resolve_bursts(*args, resolve_event);
}

/* Each address handler sleeps for args->extra milliseconds. */
int resolve_sleepers(const struct bench_args *args)
{
	return resolve_bursts(*args, sleeper_event);
}
