// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Many connections, several at a time, each from its resolution to its disconnect. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "selftest.h"

#define CONNECTIONS	256
#define AT_ONCE		16
#define RESOLVE_MS	5000

enum phase { PHASE_RESOLVE, PHASE_CONNECT, PHASE_DISCONNECT, PHASES };

struct attempt {
	struct rdma_cm_id *id;
	double phase_began;
};

struct storm {
	const struct adapter *adapter;
	const union address *peer;
	struct rdma_event_channel *channel;
	struct attempt attempts[CONNECTIONS];
	double took[PHASES][CONNECTIONS];
	unsigned int started, ended;
};

static char failure[128];

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static int storm_start(struct storm *storm)
{
	struct attempt *attempt = &storm->attempts[storm->started++];

	attempt->phase_began = now_ms();
	return rdma_create_id(storm->channel, &attempt->id, attempt, RDMA_PS_TCP) ?:
	       rdma_resolve_addr(attempt->id, (struct sockaddr *)&storm->adapter->local.sa,
				 (struct sockaddr *)&storm->peer->sa, RESOLVE_MS);
}

static void storm_end_phase(struct storm *storm, struct attempt *attempt, enum phase phase)
{
	double now = now_ms();

	storm->took[phase][attempt - storm->attempts] = now - attempt->phase_began;
	attempt->phase_began = now;
}

/* Returns -1 and sets errno if a call fails, and 1 if the event is not one that was due. */
static int storm_advance(struct storm *storm, struct attempt *attempt, enum rdma_cm_event_type type)
{
	struct request request;
	struct rdma_conn_param param = request_param(&request, TASK_ACCEPT);

	switch (type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return rdma_resolve_route(attempt->id, RESOLVE_MS);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		storm_end_phase(storm, attempt, PHASE_RESOLVE);
		return adapter_create_qp(storm->adapter, attempt->id) ?:
		       rdma_connect(attempt->id, &param);
	case RDMA_CM_EVENT_ESTABLISHED:
		storm_end_phase(storm, attempt, PHASE_CONNECT);
		return rdma_disconnect(attempt->id);
	case RDMA_CM_EVENT_DISCONNECTED:
		storm_end_phase(storm, attempt, PHASE_DISCONNECT);
		adapter_destroy_id(attempt->id);
		attempt->id = NULL;
		storm->ended++;
		return storm->started < CONNECTIONS ? storm_start(storm) : 0;
	default:
		return 1;
	}
}

static const char *storm_fail(const struct storm *storm, const char *what, const char *cause)
{
	snprintf(failure, sizeof(failure), "after %u connections, %s: %s", storm->ended, what,
		 cause);
	return failure;
}

static const char *storm_step(struct storm *storm)
{
	struct pollfd readable = { .fd = storm->channel->fd, .events = POLLIN };
	struct rdma_cm_event *event, copy;
	char status[32];
	int result;

	if (poll(&readable, 1, PATIENCE_MS) != 1)
		return storm_fail(storm, "waiting", "no event came");
	if (rdma_get_cm_event(storm->channel, &event))
		return storm_fail(storm, "reading an event", strerror(errno));
	copy = *event;
	rdma_ack_cm_event(event);

	result = storm_advance(storm, copy.id->context, copy.event);
	if (!result)
		return NULL;
	if (result < 0)
		return storm_fail(storm, rdma_event_str(copy.event), strerror(errno));
	snprintf(status, sizeof(status), "status %d", copy.status);
	return storm_fail(storm, rdma_event_str(copy.event), status);
}

static int by_time(const void *a, const void *b)
{
	const double *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

static void storm_report(struct storm *storm, double elapsed_ms)
{
	static const char * const names[PHASES] = { "resolve", "connect", "disconnect" };

	report_line("time", "storm", "%d connections, %d at a time, %.0f a second", CONNECTIONS,
		    AT_ONCE, CONNECTIONS * 1e3 / elapsed_ms);
	for (int phase = 0; phase < PHASES; phase++) {
		double *took = storm->took[phase];

		qsort(took, CONNECTIONS, sizeof(*took), by_time);
		report_line("time", names[phase], "median %.3f ms, longest %.3f ms",
			    took[CONNECTIONS / 2], took[CONNECTIONS - 1]);
	}
}

const char *storm_run(const struct adapter *adapter, const union address *peer)
{
	struct storm storm = { .adapter = adapter, .peer = peer };
	const char *failed = NULL;
	double began = now_ms();

	storm.channel = rdma_create_event_channel();
	if (!storm.channel)
		return strerror(errno);
	while (!failed && storm.started < AT_ONCE)
		if (storm_start(&storm))
			failed = storm_fail(&storm, "starting", strerror(errno));
	while (!failed && storm.ended < CONNECTIONS)
		failed = storm_step(&storm);
	if (!failed)
		storm_report(&storm, now_ms() - began);

	for (unsigned int i = 0; i < storm.started; i++)
		if (storm.attempts[i].id)
			adapter_destroy_id(storm.attempts[i].id);
	rdma_destroy_event_channel(storm.channel);
	return failed;
}
