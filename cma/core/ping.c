// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A ping has an id of the current task's. That finds its way as a connection
 * would, so it takes the same path, and fails for the same causes.
 */
#include <linux/completion.h>
#include <linux/cred.h>

#include <hawser/ping.h>

#include "core.h"

/* The handler writes @status, and the task reads it under the handler mutex. */
struct ping_wait {
	struct completion done;
	u32 timeout_ms;
	int status;
};

static int ping_handler(struct rdma_cm_id *cm_id, struct rdma_cm_event *event)
{
	struct ping_wait *wait = cm_id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		wait->status = rdma_resolve_route(cm_id, wait->timeout_ms);
		if (!wait->status)
			return 0;
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		wait->status = event->status;
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		wait->status = -ENODEV;
		break;
	default:
		return 0;
	}
	complete(&wait->done);
	return 0;
}

static noinline void ping_record(struct cma_id *id, int err)
{
	struct cma_cause cause = {};

	if (err == -ETIMEDOUT)
		cma_cause_set(&cause, PEER_SILENT, err);

	guard(cma_id)(id);
	cma_fail_call(id, "ping", err, &cause);
}

/* The handler mutex holds off DEVICE_REMOVAL, and keeps the path as it is. */
static int ping_ask(struct cma_id *id, struct cma_ping *ping, const struct ping_wait *wait)
{
	int err;

	guard(mutex)(&id->handler_mutex);
	if (wait->status)
		return wait->status;
	if (!id->ep.transport->ping)
		return -EOPNOTSUPP;

	err = id->ep.transport->ping(&id->ep, ping->timeout_ms, &ping->rtt_ns);
	if (err && err != -EOPNOTSUPP)
		ping_record(id, err);
	return err;
}

static int ping_run(struct cma_id *id, struct cma_ping *ping, struct ping_wait *wait)
{
	struct rdma_cm_id *cm_id = &id->ep.id;

	return hawser_set_option(cm_id, HAWSER_OPT_INTERFACE, ping->bound_dev_if) ?:
	       rdma_resolve_addr(cm_id, &ping->src.sa, &ping->dst.sa, ping->timeout_ms) ?:
	       wait_for_completion_interruptible(&wait->done) ?: ping_ask(id, ping, wait);
}

/* @context is a failure that has the id's cookie and last reason. */
static int ping_copy_record(const struct cma_failure *record, void *context)
{
	struct cma_failure *failure = context;

	if (record->cookie != failure->cookie || record->reason != failure->reason)
		return 0;

	*failure = *record;
	failure->owner = (struct cma_owner_info){ .uid = INVALID_UID };
	failure->holder = failure->owner;
	return 0;
}

/**
 * cma_ping() - time a round trip to a peer's connection manager
 * @net: the namespace, whose journal gets any failure
 * @ping: the question, with the rest zeroed
 *
 * Context: Sleeps.
 * Return: 0 if @ping has an outcome; -EOPNOTSUPP if the transport has no such
 * question; -ERESTARTSYS; or -ENOMEM.
 */
int cma_ping(struct net *net, struct cma_ping *ping)
{
	const struct cma_owner owner = { .task = current, .uid = current_euid() };
	struct ping_wait wait = { .timeout_ms = ping->timeout_ms };
	struct cma_failure *failure = &ping->failure;
	struct cma_id *id;
	u64 position = 0;
	int err;

	init_completion(&wait.done);
	id = cma_id_create(net, ping_handler, &wait, RDMA_PS_TCP, IB_QPT_RC, &owner, true);
	if (!id)
		return -ENOMEM;

	err = ping_run(id, ping, &wait);
	if (err && err != -ERESTARTSYS && err != -EOPNOTSUPP) {
		/* These stand alone if the journal has already lost the record. */
		failure->reason = READ_ONCE(id->reason) ?: HAWSER_REASON_TRANSPORT_ERROR;
		failure->status = err;
		failure->cookie = id->entry.cookie;
		cma_journal_read(net, &position, ping_copy_record, failure);
		err = 0;
	}
	rdma_destroy_id(&id->ep.id);
	return err;
}
