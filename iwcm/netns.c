// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Downcalls that may open a socket.
 *
 * siw and erdma open theirs in the namespace of the calling task. That is not
 * the id's when the caller is a worker, a task that adds a device, or one that
 * was passed a descriptor. The provider interface has no other way to name a
 * namespace, so the task borrows the id's for the length of the downcall.
 */

#include <linux/delay.h>
#include <linux/nsproxy.h>
#include <linux/sched/task.h>

#include "endpoint.h"
#include <hawser/iw_quirks.h>

struct iwcm_netns_visit {
	struct nsproxy *home;
	struct nsproxy borrowed;
};

static void iwcm_netns_switch(struct nsproxy *to)
{
	task_lock(current);
	current->nsproxy = to;
	task_unlock(current);
}

static int iwcm_netns_enter(struct iwcm_ep *ep, struct iwcm_netns_visit *visit)
{
	struct nsproxy *home = current->nsproxy;

	visit->home = NULL;
	if (!iwcm_quirk_uses_host_tcp(ep->id.device))
		return 0;
	/* An exiting task has none. */
	if (!home)
		return -ESRCH;
	if (net_eq(home->net_ns, ep->scope.net))
		return 0;

	/* The task's reference to its home keeps the other namespaces alive. */
	visit->home = home;
	visit->borrowed = *home;
	visit->borrowed.net_ns = ep->scope.net;
	refcount_set(nsproxy_refcount(&visit->borrowed), 1);
	iwcm_netns_switch(&visit->borrowed);
	return 0;
}

static void iwcm_netns_leave(struct iwcm_netns_visit *visit)
{
	if (!visit->home)
		return;

	iwcm_netns_switch(visit->home);
	/* A system call on a pidfd of this task can hold it until that returns. */
	while (!refcount_dec_if_one(nsproxy_refcount(&visit->borrowed)))
		fsleep(USEC_PER_MSEC);
}

int iwcm_netns_listen(struct iwcm_ep *ep, int backlog)
{
	struct iwcm_netns_visit visit;
	int err = iwcm_netns_enter(ep, &visit);

	if (!err)
		err = ep->id.device->ops.iw_create_listen(&ep->id, backlog);
	iwcm_netns_leave(&visit);
	return err;
}

int iwcm_netns_connect(struct iwcm_ep *ep, struct iw_cm_conn_param *param)
{
	struct iwcm_netns_visit visit;
	int err = iwcm_netns_enter(ep, &visit);

	if (!err)
		err = ep->id.device->ops.iw_connect(&ep->id, param);
	iwcm_netns_leave(&visit);
	return err;
}
