// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The listen and connect downcalls, and the task in which they run.
 *
 * siw and erdma open a socket in the namespace of the calling task, and siw then
 * waits in that task for the TCP handshake, which only a signal cuts short. The
 * provider interface can name neither a namespace nor a timeout. So:
 *
 *  - Usually the caller is in the id's namespace, and just calls the provider.
 *  - A kernel thread in another namespace borrows the id's for the downcall.
 *  - A program in another namespace (it was passed a descriptor, or is adding a
 *    device) has a new kernel thread do that on its behalf.
 *  - A connect with a deadline runs in a new kernel thread too, because
 *    kthread_stop() can interrupt that, and nothing may interrupt a shared worker.
 */

#include <linux/cgroup.h>
#include <linux/completion.h>
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/ratelimit.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <net/net_namespace.h>

#include <hawser/iw_quirks.h>

#include "id.h"
#include "port.h"

#define IWCM_MOVES_PER_SECOND 20

/**
 * struct iwcm_downcall - one call to a provider
 * @iwid: the id
 * @param: the parameters of a connect, or NULL for a listen
 * @backlog: the backlog of a listen
 * @program: the waiting caller if that is a program, and otherwise NULL
 * @done: completed when the thread that makes the call has finished with it
 */
struct iwcm_downcall {
	struct iwcm_id *iwid;
	struct iw_cm_conn_param *param;
	int backlog;
	struct task_struct *program;
	struct completion done;
};

/**
 * struct iwcm_netns - a kernel thread's set of namespaces, with another network one
 * @nsproxy: holds its network namespace; the others are the initial ones, which never end
 * @free_work: frees the set once nobody else refers to it
 *
 * Workaround: the kernel exports no way to make an nsproxy, or to enter a network
 * namespace. This one is not from the kernel's cache, so the last reference must
 * always be ours.
 */
struct iwcm_netns {
	struct nsproxy nsproxy;
	struct delayed_work free_work;
};

/*
 * A privileged system call on a pidfd of the thread may have taken a reference
 * while the thread had the nsproxy. Nobody waits for that call; look again later.
 */
static void iwcm_netns_free(struct work_struct *work)
{
	struct iwcm_netns *netns = container_of(work, struct iwcm_netns, free_work.work);

	if (!refcount_dec_if_one(nsproxy_refcount(&netns->nsproxy))) {
		queue_delayed_work(iwcm_deferred_queue, &netns->free_work, HZ / 10);
		return;
	}
	put_net(netns->nsproxy.net_ns);
	kfree(netns);
	/* The module's exit drains the queue, so this work can still return. */
	module_put(THIS_MODULE);
}

static struct iwcm_netns *iwcm_netns_alloc(struct net *net)
{
	struct iwcm_netns *netns = kmalloc(sizeof(*netns), GFP_KERNEL);

	if (!netns)
		return NULL;

	netns->nsproxy = *init_task.nsproxy;
	netns->nsproxy.net_ns = get_net(net);
	refcount_set(nsproxy_refcount(&netns->nsproxy), 1);
	INIT_DELAYED_WORK(&netns->free_work, iwcm_netns_free);
	__module_get(THIS_MODULE);
	return netns;
}

/* <linux/nsproxy.h> lets a task change its own nsproxy under task_lock(). */
static struct nsproxy *iwcm_netns_switch(struct nsproxy *nsproxy)
{
	task_lock(current);
	swap(current->nsproxy, nsproxy);
	task_unlock(current);
	return nsproxy;
}

/* An exiting task has no namespaces. */
static bool iwcm_netns_is_current(const struct net *net)
{
	return current->nsproxy && net_eq(current->nsproxy->net_ns, net);
}

static int iwcm_downcall_provider(struct iwcm_downcall *call)
{
	struct iw_cm_id *id = &call->iwid->id;

	return call->param ? id->device->ops.iw_connect(id, call->param) :
			     id->device->ops.iw_create_listen(id, call->backlog);
}

/*
 * Call the provider from the id's namespace. Only a kernel thread may borrow that:
 * a program would show the host's other namespaces to whoever can inspect it.
 */
static int iwcm_downcall_in_netns(struct iwcm_downcall *call)
{
	struct net *net = call->iwid->scope.net;
	struct iwcm_netns *netns;
	struct nsproxy *home;
	int err;

	if (iwcm_netns_is_current(net))
		return iwcm_downcall_provider(call);

	netns = iwcm_netns_alloc(net);
	if (!netns)
		return -ENOMEM;
	home = iwcm_netns_switch(&netns->nsproxy);
	err = iwcm_downcall_provider(call);
	iwcm_netns_switch(home);
	iwcm_netns_free(&netns->free_work.work);
	return err;
}

/*
 * A socket takes its user and its cgroups from the task that opens it. Without the
 * program's, the connection would escape that program's firewall rules and limits.
 */
static int iwcm_downcall_for_program(struct iwcm_downcall *call)
{
	const struct cred *saved;
	int err;

	err = cgroup_attach_task_all(call->program, current);
	if (err)
		return err;

	/* The program waits for this thread, so its credentials cannot change. */
	saved = override_creds(rcu_dereference_protected(call->program->cred, true));
	err = iwcm_downcall_in_netns(call);
	revert_creds(saved);
	return err;
}

static int iwcm_downcall_thread(void *data)
{
	struct iwcm_downcall *call = data;
	int err;

	err = call->program ? iwcm_downcall_for_program(call) : iwcm_downcall_in_netns(call);
	complete(&call->done);
	return err;
}

/*
 * Moving a thread into a program's cgroups holds up every fork on the host for a
 * moment, so programs without privilege may cause that only so often.
 */
static int iwcm_downcall_pace(void)
{
	static struct ratelimit_state moves =
		RATELIMIT_STATE_INIT_FLAGS(moves, HZ, IWCM_MOVES_PER_SECOND,
					   RATELIMIT_MSG_ON_RELEASE);

	if (ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN))
		return 0;
	while (!__ratelimit(&moves))
		if (msleep_interruptible(MSEC_PER_SEC / IWCM_MOVES_PER_SECOND))
			return -ERESTARTSYS;
	return 0;
}

/* Make the call in a new thread, which a signal or the deadline stops if it is a connect. */
static int iwcm_downcall_in_thread(struct iwcm_downcall *call)
{
	struct task_struct *thread;
	long waited = 1;
	int err;

	err = call->program ? iwcm_downcall_pace() : 0;
	if (err)
		return err;

	init_completion(&call->done);
	thread = kthread_create(iwcm_downcall_thread, call, "iw_cm_call");
	if (IS_ERR(thread))
		return PTR_ERR(thread);

	/* The thread may exit by itself, and kthread_stop() needs its task_struct. */
	get_task_struct(thread);
	wake_up_process(thread);
	if (call->param)
		waited = wait_for_completion_interruptible_timeout(&call->done,
								   iwcm_time_left(call->iwid));
	else
		wait_for_completion(&call->done);

	/* This interrupts the provider as a signal would, and waits for the thread's end. */
	err = kthread_stop(thread);
	put_task_struct(thread);

	/* -EINTR says that the thread never ran. Any other result of the provider stands. */
	if (waited <= 0 && (err == -ERESTARTSYS || err == -EINTR))
		return waited ?: -ETIMEDOUT;
	return err;
}

static int iwcm_downcall_run(struct iwcm_downcall *call)
{
	const struct iwcm_scope *scope = &call->iwid->scope;

	if (!iwcm_quirk_uses_host_tcp(call->iwid->id.device))
		return iwcm_downcall_provider(call);

	call->program = current->flags & PF_KTHREAD ? NULL : current;
	if (scope->has_deadline || (call->program && !iwcm_netns_is_current(scope->net)))
		return iwcm_downcall_in_thread(call);
	return iwcm_downcall_in_netns(call);
}

/* Returns the provider's result, or the errno for a thread or memory that was lacking. */
int iwcm_downcall_listen(struct iwcm_id *iwid, int backlog)
{
	return iwcm_downcall_run(&(struct iwcm_downcall){ .iwid = iwid, .backlog = backlog });
}

/* As iwcm_downcall_listen(); and -ETIMEDOUT at the deadline, or -ERESTARTSYS at a signal. */
int iwcm_downcall_connect(struct iwcm_id *iwid, struct iw_cm_conn_param *param)
{
	struct iwcm_downcall call = { .iwid = iwid, .param = param };
	int err;

	if (!iwcm_time_left(iwid))
		return -ETIMEDOUT;
	err = iwcm_downcall_run(&call);

	/*
	 * The peer may still have had the half-open connection of the interrupted
	 * attempt. It answers a second SYN with a reset, which also clears that away.
	 */
	if (err == -ECONNREFUSED && iwid->scope.restarted)
		err = iwcm_downcall_run(&call);
	return err;
}
