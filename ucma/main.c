// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module: its device node, its sysctl, and how librdmacm finds them. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include <compat/ib_client_nl_info.h>
#include <hawser/sysctl.h>

#include "ucma.h"

#define UCMA_NAME "rdma_cm"

struct workqueue_struct *ucma_removal_wq;

static struct device *ucma_node;

static const struct net_knob ucma_backlog_knob = {
	.name = "max_backlog", .initial = 1024, .min = 1, .max = INT_MAX, .host_caps = true,
};

static unsigned int ucma_net_id;

int ucma_max_backlog(const struct net *net)
{
	return net_knob_read(net, ucma_net_id, 0);
}

static int __net_init ucma_net_init(struct net *net)
{
	return net_knobs_register(net, ucma_net_id, "net/rdma_ucm", &ucma_backlog_knob, 1);
}

static void __net_exit ucma_net_exit(struct net *net)
{
	net_knobs_unregister(net, ucma_net_id);
}

static struct pernet_operations ucma_net_ops = {
	.init = ucma_net_init,
	.exit = ucma_net_exit,
	.id = &ucma_net_id,
	.size = sizeof(struct net_knobs),
};

static ssize_t abi_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, __stringify(RDMA_USER_CM_ABI_VERSION) "\n");
}
static DEVICE_ATTR_RO(abi_version);

static struct attribute *ucma_device_attrs[] = {
	&dev_attr_abi_version.attr,
	NULL
};
ATTRIBUTE_GROUPS(ucma_device);

static struct miscdevice ucma_device = {
	.name = UCMA_NAME,
	.nodename = "infiniband/" UCMA_NAME,
	.mode = 0666,
	.minor = MISC_DYNAMIC_MINOR,
	.fops = &ucma_channel_fops,
	.groups = ucma_device_groups,
};

static int ucma_describe_device(struct ib_client_nl_info *info)
{
	/* ucma_node is NULL until ucma_module_init() has registered the device. */
	info->cdev = smp_load_acquire(&ucma_node);
	info->abi = RDMA_USER_CM_ABI_VERSION;
	return info->cdev ? 0 : -ENODEV;
}

/* This client only answers RDMA_NLDEV_CMD_GET_CHARDEV, and ignores RDMA devices. */
static struct ib_client ucma_nl_client = {
	.name = UCMA_NAME,
	.get_global_nl_info = ucma_describe_device,
};

static int __init ucma_module_init(void)
{
	int err = -ENOMEM;

	ucma_removal_wq = alloc_workqueue("rdma_ucm", WQ_UNBOUND, 0);
	if (!ucma_removal_wq)
		return err;

	err = register_pernet_subsys(&ucma_net_ops);
	if (err)
		goto destroy_wq;

	err = ib_register_client(&ucma_nl_client);
	if (err)
		goto remove_sysctl;

	/* Register the node last: once a program has opened it, loading can no longer fail. */
	err = misc_register(&ucma_device);
	if (err)
		goto remove_client;

	/* Pairs with ucma_describe_device(). */
	smp_store_release(&ucma_node, ucma_device.this_device);
	return 0;

remove_client:
	ib_unregister_client(&ucma_nl_client);
remove_sysctl:
	unregister_pernet_subsys(&ucma_net_ops);
destroy_wq:
	destroy_workqueue(ucma_removal_wq);
	return err;
}

/* Open files pin the module, and their release ends all their ids. */
static void __exit ucma_module_exit(void)
{
	ib_unregister_client(&ucma_nl_client);
	misc_deregister(&ucma_device);
	unregister_pernet_subsys(&ucma_net_ops);
	destroy_workqueue(ucma_removal_wq);
	ucma_handles_exit();
}

module_init(ucma_module_init);
module_exit(ucma_module_exit);

MODULE_DESCRIPTION("Hawser RDMA connection manager: access for user programs");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(HAWSER_VERSION);
MODULE_IMPORT_NS(HAWSER_UCMA);
MODULE_ALIAS_RDMA_CLIENT(UCMA_NAME);
