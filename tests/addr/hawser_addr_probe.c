// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A consumer for shell scripts, which shows what userspace cannot see: the link
 * that an id resolved to. Write "VERB NUMBER [ARGUMENTS]" to /proc/hawser_addr,
 * then read the reply. The first use of a number creates its id, in the writer's
 * namespace. Listeners accept everything; no id has a QP.
 */

#include <linux/if_infiniband.h>
#include <linux/inet.h>
#include <linux/kfifo.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/proc_fs.h>
#include <rdma/rdma_cm.h>

#define PROBE_PORT "7471"
#define PROBE_ACCEPTED XA_LIMIT(1 << 20, INT_MAX)

struct probe_event {
	enum rdma_cm_event_type type;
	int status;
};

struct probe {
	struct rdma_cm_id *id;
	DECLARE_KFIFO(events, struct probe_event, 16);
};

static DEFINE_XARRAY_ALLOC(probes);
static DECLARE_WAIT_QUEUE_HEAD(probe_waiters);
static DEFINE_MUTEX(probe_mutex);	/* one command at a time */
static char probe_reply[320];

static struct rdma_conn_param probe_conn_param(void)
{
	return (struct rdma_conn_param){ .qp_num = get_random_u32_inclusive(2, 0xffffff) };
}

static struct probe *probe_alloc(void)
{
	struct probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);

	if (probe)
		INIT_KFIFO(probe->events);
	return probe;
}

static int probe_accept(struct rdma_cm_id *id)
{
	struct rdma_conn_param param = probe_conn_param();
	struct probe *probe = probe_alloc();
	u32 number;
	int err;

	if (!probe)
		return -ENOMEM;
	probe->id = id;
	id->context = probe;
	err = rdma_accept(id, &param) ?:
	      xa_alloc(&probes, &number, probe, PROBE_ACCEPTED, GFP_KERNEL);
	if (err)
		kfree(probe);
	return err;
}

static int probe_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct probe_event seen = { event->event, event->status };
	struct probe *probe = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return probe_accept(id);
	/* It comes when it likes, and would blur what the scripts look for. */
	if (event->event == RDMA_CM_EVENT_TIMEWAIT_EXIT)
		return 0;
	if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE)
		seen.status = rdma_accept(id, NULL);
	if (event->event == RDMA_CM_EVENT_DISCONNECTED)
		rdma_disconnect(id);

	kfifo_put(&probe->events, seen);
	wake_up_all(&probe_waiters);
	return 0;
}

static struct probe *probe_get(unsigned int number)
{
	struct probe *probe = xa_load(&probes, number);

	if (probe)
		return probe;
	probe = probe_alloc();
	if (!probe)
		return NULL;

	probe->id = rdma_create_id(current->nsproxy->net_ns, probe_handler, probe,
				   RDMA_PS_TCP, IB_QPT_RC);
	if (!IS_ERR(probe->id)) {
		if (!xa_insert(&probes, number, probe, GFP_KERNEL))
			return probe;
		rdma_destroy_id(probe->id);
	}
	kfree(probe);
	return NULL;
}

static int probe_destroy(unsigned long number)
{
	struct probe *probe = xa_erase(&probes, number);

	rdma_destroy_id(probe->id);
	kfree(probe);
	return 0;
}

/* In order of number, so a listener is gone before the ids that it accepted. */
static int probe_destroy_all(void)
{
	unsigned long number;
	struct probe *probe;

	xa_for_each(&probes, number, probe)
		probe_destroy(number);
	return 0;
}

static int probe_parse(const char *text, const char *port, struct sockaddr_storage *addr)
{
	memset(addr, 0, sizeof(*addr));
	return inet_pton_with_scope(current->nsproxy->net_ns, AF_UNSPEC, text, port, addr);
}

/* SOURCE DESTINATION MILLISECONDS, with "any" for no source. */
static int probe_resolve(struct probe *probe, const char *args)
{
	struct sockaddr_storage src = {}, dst;
	char src_text[64], dst_text[64];
	unsigned long timeout_ms;

	if (sscanf(args, "%63s %63s %lu", src_text, dst_text, &timeout_ms) != 3 ||
	    (strcmp(src_text, "any") && probe_parse(src_text, NULL, &src)) ||
	    probe_parse(dst_text, PROBE_PORT, &dst))
		return -EBADMSG;

	return rdma_resolve_addr(probe->id, src.ss_family ? (struct sockaddr *)&src : NULL,
				 (struct sockaddr *)&dst, timeout_ms);
}

static int probe_listen(struct probe *probe, const char *args)
{
	struct sockaddr_storage addr;

	if (probe_parse(args, PROBE_PORT, &addr))
		return -EBADMSG;
	return rdma_bind_addr(probe->id, (struct sockaddr *)&addr) ?: rdma_listen(probe->id, 8);
}

/* Takes the oldest event, waiting for it for so many milliseconds. */
static int probe_next_event(struct probe *probe, const char *args)
{
	struct probe_event event;
	unsigned int timeout_ms;

	if (kstrtouint(args, 10, &timeout_ms))
		return -EBADMSG;

	wait_event_interruptible_timeout(probe_waiters, !kfifo_is_empty(&probe->events),
					 msecs_to_jiffies(timeout_ms));
	if (kfifo_get(&probe->events, &event))
		snprintf(probe_reply, sizeof(probe_reply), "%s %d\n",
			 rdma_event_msg(event.type), event.status);
	else
		strscpy(probe_reply, "none\n", sizeof(probe_reply));
	return 0;
}

static int probe_show_link(const struct rdma_cm_id *id)
{
	const struct rdma_dev_addr *link = &id->route.addr.dev_addr;
	const struct sockaddr_in6 *src = (const void *)&id->route.addr.src_addr;
	int len = link->dev_type == ARPHRD_INFINIBAND ? INFINIBAND_ALEN : ETH_ALEN;

	snprintf(probe_reply, sizeof(probe_reply),
		 "src %pISc scope %u if %d from %*phC to %*phC hops %d %s %s\n",
		 src, src->sin6_family == AF_INET6 ? src->sin6_scope_id : 0,
		 link->bound_dev_if, len, link->src_dev_addr, len, link->dst_dev_addr,
		 link->hoplimit, link->network == RDMA_NETWORK_IB ? "direct" : "routed",
		 id->device ? dev_name(&id->device->dev) : "none");
	return 0;
}

static int probe_run(const char *verb, unsigned int number, const char *args)
{
	struct rdma_conn_param param = probe_conn_param();
	struct probe *probe = probe_get(number);

	if (!probe)
		return -ENOMEM;
	if (!strcmp(verb, "resolve"))
		return probe_resolve(probe, args);
	if (!strcmp(verb, "route"))
		return rdma_resolve_route(probe->id, 1000);
	if (!strcmp(verb, "listen"))
		return probe_listen(probe, args);
	if (!strcmp(verb, "connect"))
		return rdma_connect(probe->id, &param);
	if (!strcmp(verb, "disconnect"))
		return rdma_disconnect(probe->id);
	if (!strcmp(verb, "event"))
		return probe_next_event(probe, args);
	if (!strcmp(verb, "link"))
		return probe_show_link(probe->id);
	if (!strcmp(verb, "destroy"))
		return probe_destroy(number);
	if (!strcmp(verb, "reset"))
		return probe_destroy_all();
	return -EBADMSG;
}

static ssize_t probe_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char line[200] = {}, verb[16];
	unsigned int number;
	int used, err;

	if (len >= sizeof(line))
		return -E2BIG;
	if (copy_from_user(line, buf, len))
		return -EFAULT;
	if (sscanf(line, "%15s %u%n", verb, &number, &used) != 2)
		return -EBADMSG;

	guard(mutex)(&probe_mutex);
	strscpy(probe_reply, "ok\n", sizeof(probe_reply));
	err = probe_run(verb, number, strim(line + used));
	if (err)
		snprintf(probe_reply, sizeof(probe_reply), "error %d\n", err);
	return len;
}

static ssize_t probe_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	guard(mutex)(&probe_mutex);
	return simple_read_from_buffer(buf, len, pos, probe_reply, strlen(probe_reply));
}

static const struct proc_ops probe_ops = {
	.proc_read = probe_read,
	.proc_write = probe_write,
	.proc_lseek = default_llseek,
};

static int __init probe_init(void)
{
	return proc_create("hawser_addr", 0600, NULL, &probe_ops) ? 0 : -ENOMEM;
}
module_init(probe_init);

static void __exit probe_exit(void)
{
	remove_proc_entry("hawser_addr", NULL);
	probe_destroy_all();
	xa_destroy(&probes);
}
module_exit(probe_exit);

MODULE_DESCRIPTION("Shows scripts what the RDMA connection manager resolves");
MODULE_LICENSE("Dual BSD/GPL");
