// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The benchmark's loads on the kernel API. A write of "COMMAND ADDRESS COUNT
 * EXTRA" to hawser_bench in debugfs returns when the work is done.
 */
#include <linux/debugfs.h>
#include <linux/inet.h>
#include <linux/inetdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "bench.h"

#define PATIENCE (120 * HZ)

static DEFINE_MUTEX(command_mutex);
static DECLARE_COMPLETION(finished);
static atomic_t awaited;
static int failure;
static struct dentry *control;

/* The device that has this address, with a reference. */
struct ib_device *bench_device(const struct sockaddr_in *addr)
{
	struct net_device *netdev = ip_dev_find(&init_net, addr->sin_addr.s_addr);
	struct ib_device *device;

	if (!netdev)
		return NULL;
	device = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
	dev_put(netdev);
	return device;
}

/* The RoCE v2 GID of one of the device's addresses, with a reference, and its MAC address. */
const struct ib_gid_attr *bench_gid(struct ib_device *device, const struct sockaddr_in *addr,
				    u8 *mac)
{
	const struct ib_gid_attr *attr;
	union ib_gid gid;
	int err;

	rdma_ip2gid((struct sockaddr *)addr, &gid);
	attr = rdma_find_gid(device, &gid, IB_GID_TYPE_ROCE_UDP_ENCAP, NULL);
	if (IS_ERR(attr))
		return attr;
	err = rdma_read_gid_l2_fields(attr, NULL, mac);
	if (!err)
		return attr;
	rdma_put_gid_attr(attr);
	return ERR_PTR(err);
}

void bench_expect(unsigned int events)
{
	reinit_completion(&finished);
	atomic_set(&awaited, events);
}

void bench_done(int err)
{
	if (err)
		WRITE_ONCE(failure, err);
	if (err || atomic_dec_and_test(&awaited))
		complete(&finished);
}

int bench_wait(void)
{
	if (!wait_for_completion_timeout(&finished, PATIENCE))
		return -ETIMEDOUT;
	return xchg(&failure, 0);
}

static int serve_floor(const struct bench_args *args)
{
	return burst_serve(&floor_stack, args);
}

static int serve_ib_cm(const struct bench_args *args)
{
	return burst_serve(&ib_cm_stack, args);
}

static int serve(const struct bench_args *args)
{
	return burst_serve(&connect_stack, args);
}

/* A held connection that ends calls bench_done() once more than was expected. */
static int all_alive(const struct bench_args *args)
{
	return atomic_read(&awaited) ? -ECONNRESET : 0;
}

/* Runs what was put off until a grace period had passed. */
static int drain(const struct bench_args *args)
{
	typeof(kvfree_rcu_barrier) *free_all = symbol_get(kvfree_rcu_barrier);

	rcu_barrier();
	/* 7.3 does not export this, so a window there can miss the last few frees. */
	if (free_all) {
		free_all();
		symbol_put(kvfree_rcu_barrier);
	}
	return 0;
}

static const struct {
	const char *name;
	int (*run)(const struct bench_args *args);
} commands[] = {
	{ "serve-floor", serve_floor },
	{ "serve-ib_cm", serve_ib_cm },
	{ "serve", serve },
	{ "cycle", burst_cycle },
	{ "hold", burst_hold },
	{ "all-alive", all_alive },
	{ "stop", burst_stop },
	{ "server", server_start },
	{ "server-stop", server_stop },
	{ "resolve", resolve_cycle },
	{ "sleepers", resolve_sleepers },
	{ "listen", listen_cycle },
	{ "listen-floor", listen_floor },
	{ "drain", drain },
};

static ssize_t control_write(struct file *file, const char __user *buf, size_t len,
			     loff_t *pos)
{
	struct bench_args args = {
		.addr = { .sin_family = AF_INET, .sin_port = htons(BENCH_PORT) },
	};
	char line[64] = {}, name[16], addr[16];
	int err = -EINVAL;

	if (len >= sizeof(line) || copy_from_user(line, buf, len) ||
	    sscanf(line, "%15s %15s %u %u", name, addr, &args.count, &args.extra) != 4 ||
	    !in4_pton(addr, -1, (u8 *)&args.addr.sin_addr, -1, NULL))
		return -EINVAL;

	mutex_lock(&command_mutex);
	for (int i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			err = commands[i].run(&args);
	mutex_unlock(&command_mutex);
	return err ?: len;
}

static const struct file_operations control_ops = {
	.owner = THIS_MODULE,
	.write = control_write,
};

static int __init bench_init(void)
{
	control = debugfs_create_file("hawser_bench", 0200, NULL, NULL, &control_ops);
	return PTR_ERR_OR_ZERO(control);
}

static void __exit bench_exit(void)
{
	debugfs_remove(control);
	burst_stop(NULL);
	server_stop(NULL);
}

module_init(bench_init);
module_exit(bench_exit);
MODULE_DESCRIPTION("Loads for Hawser's benchmark");
MODULE_LICENSE("Dual BSD/GPL");
