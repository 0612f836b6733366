// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The counters of an RDMA port, in /sys/class/infiniband/<device>/ports/<number>/cm_*. */
#include <ib_port_groups.h>
#include <rdma/ib_sysfs.h>

#include "ibcm.h"
#include "trace.h"

#define DROPS_GROUP	IBCM_COUNTERS
#define GROUPS		(IBCM_COUNTERS + 1)
#define MOST_FILES	IBCM_DROPS

static_assert((int)IBCM_KINDS <= MOST_FILES);

struct counter_file {
	struct ib_port_attribute attribute;
	u8 group;
	u8 index;
};

static const char * const group_names[GROUPS] = {
	[IBCM_TX_MSGS]		= "cm_tx_msgs",
	[IBCM_TX_RETRIES]	= "cm_tx_retries",
	[IBCM_RX_MSGS]		= "cm_rx_msgs",
	[IBCM_RX_DUPLICATES]	= "cm_rx_duplicates",
	[DROPS_GROUP]		= "cm_drops",
};

/* Filled in once, at load, and shared by all RDMA ports. The lists end with NULL. */
static struct counter_file files[GROUPS][MOST_FILES];
static struct attribute *file_lists[GROUPS][MOST_FILES + 1];
static struct attribute_group groups[GROUPS];
static const struct attribute_group *group_list[GROUPS + 1];

const char *ibcm_drop_name(enum ibcm_drop reason)
{
	static const char * const names[IBCM_DROPS] = {
		[IBCM_DROP_MALFORMED]		= "malformed",
		[IBCM_DROP_UNEXPECTED]		= "unexpected",
		[IBCM_DROP_SOURCE_QP]		= "source_qp",
		[IBCM_DROP_NOT_FROM_PEER]	= "not_from_peer",
		[IBCM_DROP_FALSE_GID]		= "false_gid",
		[IBCM_DROP_BAD_REQUEST]		= "bad_request",
		[IBCM_DROP_STALE]		= "stale",
		[IBCM_DROP_STALE_NOT_FROM_PEER]	= "stale_not_from_peer",
		[IBCM_DROP_NO_LISTENER]		= "no_listener",
		[IBCM_DROP_OVERFLOW]		= "overflow",
		[IBCM_DROP_NO_MEMORY]		= "no_memory",
		[IBCM_DROP_UNREACHABLE]		= "unreachable",
		[IBCM_DROP_SEND_FAILED]		= "send_failed",
	};

	return names[reason];
}

/* Counts and traces a dropped message. @gid and @lid are those of the far end. */
void ibcm_count_drop(struct ibcm_port *port, const union ibcm_mad *mad, const union ib_gid *gid,
		     u32 lid, enum ibcm_drop reason)
{
	atomic_long_inc(&port->drops[reason]);
	trace_icm_mad_drop(port, mad, gid, lid, ibcm_drop_name(reason));
	if (ibcm_is_captured()) {
		struct ibcm_sighting seen = {
			.port = port, .mad = mad, .fate = HAWSER_MAD_DROPPED, .peer = gid,
			.lid = lid, .drop = ibcm_drop_name(reason),
		};

		ibcm_capture(&seen);
	}
}

static ssize_t counter_show(struct ib_device *ib, u32 num, struct ib_port_attribute *attribute,
			    char *buf)
{
	struct counter_file *file = container_of(attribute, struct counter_file, attribute);
	struct ibcm_device *dev = ibcm_device_get(ib);
	struct ibcm_port *port;
	long value;

	if (!dev)
		return -ENODEV;
	port = &dev->ports[num];
	value = atomic_long_read(file->group == DROPS_GROUP ?
				 &port->drops[file->index] :
				 &port->counters[file->group][file->index]);
	ibcm_device_put(dev);
	return sysfs_emit(buf, "%ld\n", value);
}

static void counter_group_init(unsigned int group)
{
	bool drops = group == DROPS_GROUP;

	for (unsigned int index = 0; index < (drops ? IBCM_DROPS : IBCM_KINDS); index++) {
		struct counter_file *file = &files[group][index];

		file->attribute.attr.name = drops ? ibcm_drop_name(index) : ibcm_kind_name(index);
		file->attribute.attr.mode = 0444;
		file->attribute.show = counter_show;
		file->group = group;
		file->index = index;
		file_lists[group][index] = &file->attribute.attr;
	}
	groups[group].name = group_names[group];
	groups[group].attrs = file_lists[group];
	group_list[group] = &groups[group];
}

void ibcm_counters_init(void)
{
	for (unsigned int group = 0; group < GROUPS; group++)
		counter_group_init(group);
}

int ibcm_counters_add(struct ibcm_port *port)
{
	return ib_port_register_client_groups(port->dev->ib, port->num, group_list);
}

void ibcm_counters_remove(struct ibcm_port *port)
{
	ib_port_unregister_client_groups(port->dev->ib, port->num, group_list);
}
