// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * rdma_cm/<device>/ports/<n>/ in configfs. A directory is only a view of the
 * device that has its name: it pins nothing, and the values outlive it.
 */
#include <linux/configfs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "device.h"

#define MODE_NAME_V1 "IB/RoCE v1"
#define MODE_NAME_V2 "RoCE v2"

struct port_dir {
	struct config_group group;
	struct device_dir *parent;
	u32 port;
};

struct device_dir {
	struct config_group group;
	struct config_group ports_group;
	struct port_dir ports[];
};

static struct cma_device *device_get_by_name(const char *name)
{
	struct cma_device *dev;

	for_each_cma_device(dev)
		if (!strcmp(dev_name(&dev->ib->dev), name))
			break;
	return dev;
}

static struct port_dir *port_dir_of(struct config_item *item)
{
	return container_of(to_config_group(item), struct port_dir, group);
}

/* The device behind a port's directory, with a reference, or NULL. */
static struct cma_device *port_dir_get_device(struct port_dir *dir)
{
	struct cma_device *dev;

	dev = device_get_by_name(config_item_name(&dir->parent->group.cg_item));
	if (dev && !rdma_is_port_valid(dev->ib, dir->port)) {
		cma_device_put(dev);
		return NULL;
	}
	return dev;
}

static void device_put_if_found(struct cma_device *dev)
{
	if (dev)
		cma_device_put(dev);
}

DEFINE_FREE(cma_device, struct cma_device *, device_put_if_found(_T))

static ssize_t default_roce_mode_show(struct config_item *item, char *page)
{
	struct port_dir *dir = port_dir_of(item);
	struct cma_device *dev __free(cma_device) = port_dir_get_device(dir);
	enum ib_gid_type mode;

	if (!dev)
		return -ENODEV;

	mode = READ_ONCE(cma_device_port(dev, dir->port)->defaults.roce_mode);
	return sysfs_emit(page, "%s\n", mode == IB_GID_TYPE_ROCE_UDP_ENCAP ?
					MODE_NAME_V2 : MODE_NAME_V1);
}

/* The GID type that @text names on this port, or -EINVAL. */
static int mode_parse(struct ib_device *device, u32 port, const char *text)
{
	char copy[32];
	const char *name;

	if (strscpy(copy, text, sizeof(copy)) < 0)
		return -EINVAL;
	name = strim(copy);

	if (!strcasecmp(name, MODE_NAME_V2) &&
	    rdma_protocol_roce_udp_encap(device, port))
		return IB_GID_TYPE_ROCE_UDP_ENCAP;
	if (strcasecmp(name, MODE_NAME_V1) && strcasecmp(name, "RoCE v1"))
		return -EINVAL;
	if (rdma_protocol_roce_eth_encap(device, port))
		return IB_GID_TYPE_ROCE;
	return rdma_protocol_roce(device, port) ? -EINVAL : IB_GID_TYPE_IB;
}

static ssize_t default_roce_mode_store(struct config_item *item, const char *page,
				       size_t count)
{
	struct port_dir *dir = port_dir_of(item);
	struct cma_device *dev __free(cma_device) = port_dir_get_device(dir);
	int mode;

	if (!dev)
		return -ENODEV;

	mode = mode_parse(dev->ib, dir->port, page);
	if (mode < 0)
		return mode;

	WRITE_ONCE(cma_device_port(dev, dir->port)->defaults.roce_mode, mode);
	return count;
}

static ssize_t default_roce_tos_show(struct config_item *item, char *page)
{
	struct port_dir *dir = port_dir_of(item);
	struct cma_device *dev __free(cma_device) = port_dir_get_device(dir);

	if (!dev)
		return -ENODEV;

	return sysfs_emit(page, "%u\n",
			  READ_ONCE(cma_device_port(dev, dir->port)->defaults.roce_tos));
}

static ssize_t default_roce_tos_store(struct config_item *item, const char *page,
				      size_t count)
{
	struct port_dir *dir = port_dir_of(item);
	struct cma_device *dev __free(cma_device) = port_dir_get_device(dir);
	int err;
	u8 tos;

	if (!dev)
		return -ENODEV;

	err = kstrtou8(page, 0, &tos);
	if (err)
		return err;

	WRITE_ONCE(cma_device_port(dev, dir->port)->defaults.roce_tos, tos);
	return count;
}

CONFIGFS_ATTR(, default_roce_mode);
CONFIGFS_ATTR(, default_roce_tos);

static struct configfs_attribute *port_attrs[] = {
	&attr_default_roce_mode,
	&attr_default_roce_tos,
	NULL,
};

static const struct config_item_type port_type = {
	.ct_owner = THIS_MODULE,
	.ct_attrs = port_attrs,
};

static const struct config_item_type ports_type = {
	.ct_owner = THIS_MODULE,
};

static void device_dir_release(struct config_item *item)
{
	kfree(container_of(to_config_group(item), struct device_dir, group));
}

static struct configfs_item_operations device_item_ops = {
	.release = device_dir_release,
};

static const struct config_item_type device_type = {
	.ct_owner = THIS_MODULE,
	.ct_item_ops = &device_item_ops,
};

static struct config_group *device_dir_make(struct config_group *root,
					    const char *name)
{
	struct cma_device *dev __free(cma_device) = device_get_by_name(name);
	struct device_dir *dir;
	u32 port, first;

	if (!dev)
		return ERR_PTR(-ENODEV);

	first = rdma_start_port(dev->ib);
	dir = kzalloc(struct_size(dir, ports, rdma_end_port(dev->ib) - first + 1),
		      GFP_KERNEL);
	if (!dir)
		return ERR_PTR(-ENOMEM);

	config_group_init_type_name(&dir->group, name, &device_type);
	config_group_init_type_name(&dir->ports_group, "ports", &ports_type);
	configfs_add_default_group(&dir->ports_group, &dir->group);

	rdma_for_each_port(dev->ib, port) {
		struct port_dir *port_dir = &dir->ports[port - first];
		char number[sizeof("4294967295")];

		snprintf(number, sizeof(number), "%u", port);
		port_dir->parent = dir;
		port_dir->port = port;
		config_group_init_type_name(&port_dir->group, number, &port_type);
		configfs_add_default_group(&port_dir->group, &dir->ports_group);
	}
	return &dir->group;
}

static void device_dir_drop(struct config_group *root, struct config_item *item)
{
	struct device_dir *dir =
		container_of(to_config_group(item), struct device_dir, group);

	configfs_remove_default_groups(&dir->ports_group);
	configfs_remove_default_groups(&dir->group);
	config_item_put(item);
}

static struct configfs_group_operations root_group_ops = {
	.make_group = device_dir_make,
	.drop_item = device_dir_drop,
};

static const struct config_item_type root_type = {
	.ct_owner = THIS_MODULE,
	.ct_group_ops = &root_group_ops,
};

static struct configfs_subsystem subsystem;

int cma_configfs_init(void)
{
	config_group_init_type_name(&subsystem.su_group, "rdma_cm", &root_type);
	mutex_init(&subsystem.su_mutex);
	return configfs_register_subsystem(&subsystem);
}

void cma_configfs_exit(void)
{
	configfs_unregister_subsystem(&subsystem);
}
