// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The provider's half of connection management, played through the debugfs file
 * "iwtest". Reading it takes the log of downcalls. Writing gives one command,
 * whose event is raised in a hard interrupt:
 *
 *   request LISTENER HANDLE IP PORT PEER_IP PEER_PORT   a new request, named HANDLE
 *   event HANDLE TYPE STATUS
 *   early STATUS RETURN   the next connect has its reply before it returns
 *   drop HANDLE           gives up the reference to a connection's id
 */

#include <linux/debugfs.h>
#include <linux/inet.h>
#include <linux/kfifo.h>

#include <hawser/sockaddr.h>

#include "interrupt.h"
#include "iwtest.h"

/* Handles above these are the test's to choose. */
#define IWTEST_OWN_HANDLES	XA_LIMIT(1, 9999)
#define IWTEST_ORD		3
#define IWTEST_IRD		5

static DEFINE_MUTEX(iwtest_mutex);
static DEFINE_XARRAY_ALLOC1(iwtest_ids);
static DEFINE_KFIFO(iwtest_lines, char, 65536);
static DEFINE_SPINLOCK(iwtest_lines_lock);
static struct dentry *iwtest_file;

static struct {
	bool armed;
	int status;
	int result;
} iwtest_early;

void iwtest_log(const char *format, ...)
{
	char line[160];
	va_list args;
	int len;

	va_start(args, format);
	len = vscnprintf(line, sizeof(line), format, args);
	va_end(args);
	line[len++] = '\n';
	WARN_ON(kfifo_in_spinlocked(&iwtest_lines, line, len, &iwtest_lines_lock) != len);
}

static u32 iwtest_handle(struct iw_cm_id *id)
{
	return xa_to_value(id->provider_data);
}

static int iwtest_adopt(struct iw_cm_id *id)
{
	static u32 next;
	u32 handle;
	int err;

	err = xa_alloc_cyclic(&iwtest_ids, &handle, id, IWTEST_OWN_HANDLES, &next, GFP_KERNEL);
	if (err < 0)
		return err;
	id->provider_data = xa_mk_value(handle);
	id->add_ref(id);
	return 0;
}

static int iwtest_drop(unsigned long handle)
{
	struct iw_cm_id *id = xa_erase(&iwtest_ids, handle);

	if (!id)
		return -ENOENT;
	id->rem_ref(id);
	return 0;
}

static int iwtest_post(struct iw_cm_id *id, struct iw_cm_event *event)
{
	char greeting[] = "greeting";

	event->ord = IWTEST_ORD;
	event->ird = IWTEST_IRD;
	event->private_data = greeting;
	event->private_data_len = strlen(greeting);
	return iwtest_raise(id, event);
}

static int iwtest_listen(struct iw_cm_id *id, int backlog)
{
	const union saddr *local = saddr_of(&id->m_local_addr);
	int err = iwtest_adopt(id);

	if (!err)
		iwtest_log("listen %u %pISc %u %d", iwtest_handle(id), local,
			   saddr_port(local), backlog);
	return err;
}

static int iwtest_unlisten(struct iw_cm_id *id)
{
	guard(mutex)(&iwtest_mutex);
	return iwtest_drop(iwtest_handle(id));
}

static int iwtest_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	const union saddr *remote = saddr_of(&id->m_remote_addr);
	const union saddr *local = saddr_of(&id->m_local_addr);
	struct iw_cm_event reply = { .event = IW_CM_EVENT_CONNECT_REPLY };
	int err;

	guard(mutex)(&iwtest_mutex);
	if (iwtest_early.armed) {
		iwtest_early.armed = false;
		reply.status = iwtest_early.status;
		iwtest_post(id, &reply);
		if (iwtest_early.result)
			return iwtest_early.result;
	}
	err = iwtest_adopt(id);
	if (!err)
		iwtest_log("connect %u %pISc %u %pISc %u %u %u", iwtest_handle(id), local,
			   saddr_port(local), remote, saddr_port(remote), param->ord, param->ird);
	return err;
}

static int iwtest_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	int err;

	guard(mutex)(&iwtest_mutex);
	err = xa_insert(&iwtest_ids, iwtest_handle(id), id, GFP_KERNEL);
	if (err)
		return err;
	id->add_ref(id);
	iwtest_log("accept %u", iwtest_handle(id));
	return 0;
}

static int iwtest_reject(struct iw_cm_id *id, const void *data, u8 len)
{
	iwtest_log("reject %u %u", iwtest_handle(id), len);
	return 0;
}

const struct ib_device_ops iwtest_script_ops = {
	.iw_create_listen = iwtest_listen,
	.iw_destroy_listen = iwtest_unlisten,
	.iw_connect = iwtest_connect,
	.iw_accept = iwtest_accept,
	.iw_reject = iwtest_reject,
};

static int iwtest_parse_request(const char *line, u32 *listener, struct iw_cm_event *event)
{
	char ip[48], port[8], peer_ip[48], peer_port[8];
	u32 handle;

	if (sscanf(line, "request %u %u %47s %7s %47s %7s", listener, &handle,
		   ip, port, peer_ip, peer_port) != 6)
		return -EINVAL;

	event->event = IW_CM_EVENT_CONNECT_REQUEST;
	event->provider_data = xa_mk_value(handle);
	return inet_pton_with_scope(&init_net, AF_UNSPEC, ip, port, &event->local_addr) ?:
	       inet_pton_with_scope(&init_net, AF_UNSPEC, peer_ip, peer_port, &event->remote_addr);
}

static int iwtest_command(const char *line)
{
	struct iw_cm_event event = {};
	struct iw_cm_id *id;
	u32 handle, type;

	guard(mutex)(&iwtest_mutex);
	if (sscanf(line, "early %d %d", &iwtest_early.status, &iwtest_early.result) == 2) {
		iwtest_early.armed = true;
		return 0;
	}
	if (str_has_prefix(line, "drop "))
		return kstrtou32(line + strlen("drop "), 10, &handle) ?: iwtest_drop(handle);

	if (sscanf(line, "event %u %u %d", &handle, &type, &event.status) == 3)
		event.event = type;
	else if (iwtest_parse_request(line, &handle, &event))
		return -EINVAL;
	id = xa_load(&iwtest_ids, handle);
	return id ? iwtest_post(id, &event) : -ENOENT;
}

static ssize_t iwtest_write(struct file *file, const char __user *text, size_t len, loff_t *pos)
{
	char line[160] = {};

	if (len >= sizeof(line))
		return -EINVAL;
	if (copy_from_user(line, text, len))
		return -EFAULT;
	return iwtest_command(line) ?: (ssize_t)len;
}

static ssize_t iwtest_read(struct file *file, char __user *text, size_t len, loff_t *pos)
{
	unsigned int copied;

	guard(mutex)(&iwtest_mutex);
	return kfifo_to_user(&iwtest_lines, text, len, &copied) ?: (ssize_t)copied;
}

static const struct file_operations iwtest_fops = {
	.owner = THIS_MODULE,
	.read = iwtest_read,
	.write = iwtest_write,
};

void iwtest_script_init(void)
{
	iwtest_file = debugfs_create_file("iwtest", 0600, NULL, NULL, &iwtest_fops);
}

void iwtest_script_exit(void)
{
	struct iw_cm_id *id;
	unsigned long handle;

	debugfs_remove(iwtest_file);
	xa_for_each(&iwtest_ids, handle, id)
		iwtest_drop(handle);
	xa_destroy(&iwtest_ids);
}
