/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* RDMA devices, and the choice of the source address and RDMA port that an id uses. */
#ifndef CMA_DEVICE_H
#define CMA_DEVICE_H

#include <linux/refcount.h>
#include <linux/wait.h>

#include "../diag/diag.h"

struct cma_device_port {
	const struct cma_transport *transport;	/* NULL if none serves this RDMA port */
	struct cma_port_defaults defaults;
	bool was_up;				/* at the last sweep of core/links.c */
	int failed;				/* the driver has reported an error since */
};

struct cma_device {
	struct ib_device *ib;
	refcount_t users;		/* removal waits for these */
	struct ib_event_handler events;
	wait_queue_head_t removal_wait;
	bool removing;
	bool attached_late;		/* an id was attached after removal had begun */
	struct cma_device_port ports[];
};

/* An RDMA port that an id could use. Each pointer that is set carries a reference. */
struct cma_port_ref {
	struct cma_device *dev;
	u32 port;
	const struct ib_gid_attr *gid;	/* the source GID; may be NULL */
};

/* Which devices an id can use, whatever its addresses. */
struct cma_device_filter {
	enum rdma_ucm_port_space ps;
	u8 node_type;			/* 0 for any */
};

static inline struct cma_device_filter cma_device_filter_of(const struct cma_endpoint *ep)
{
	return (struct cma_device_filter){ ep->id.ps, ep->options.node_type };
}

static inline bool cma_device_filter_allows(struct cma_device_filter filter,
					    const struct cma_device *dev)
{
	return !filter.node_type || filter.node_type == dev->ib->node_type;
}

static inline struct cma_device_port *cma_device_port(struct cma_device *dev, u32 port)
{
	return &dev->ports[port - rdma_start_port(dev->ib)];
}

/* device.c */
void cma_transport_register(const struct cma_transport *transport);
bool cma_host_holds_port(struct cma_id *id, u16 port);

struct cma_device *cma_device_add(struct ib_device *device);
void cma_device_del(struct cma_device *dev);
struct cma_device *cma_device_get(const struct ib_device *device);
struct cma_device *cma_device_get_next(struct cma_device *previous);
void cma_device_put(struct cma_device *dev);

static inline void cma_device_hold(struct cma_device *dev)
{
	refcount_inc(&dev->users);
}

/* Visits the devices in order of registration. Leaving the loop early keeps a reference. */
#define for_each_cma_device(dev) \
	for (dev = cma_device_get_next(NULL); dev; dev = cma_device_get_next(dev))

void cma_port_ref_put(struct cma_port_ref *ref);
void cma_device_attach(struct cma_id *id, struct cma_port_ref *ref);
void cma_device_detach(struct cma_id *id);

/* place.c */

/* An RDMA port, and the interface through which an id uses it. */
struct cma_place {
	struct cma_device *dev;
	u32 port;
	int ifindex;
};

/* What is wrong with a place or an address now. The fields are as in struct cma_cause. */
struct cma_fault {
	enum hawser_reason reason;
	int ifindex;
	const char *detail;
};

bool cma_place_is_active(const struct cma_place *place);
bool cma_place_is_down(const struct cma_place *place, struct net *net, struct cma_fault *fault);
void cma_place_check(const struct cma_place *place, struct cma_endpoint *ep,
		     struct cma_fault *fault);
enum hawser_reason cma_place_find(struct cma_endpoint *ep, struct cma_place *place);
void cma_source_check(struct cma_id *id, struct cma_fault *fault);

/* select.c */
int cma_select_on_device(struct cma_device_filter filter, struct cma_device *dev, u32 port,
			 const union saddr *src, const struct rdma_dev_addr *link,
			 struct cma_port_ref *ref);
int cma_select_for_link(struct cma_device_filter filter, const union saddr *src,
			const struct rdma_dev_addr *link, struct cma_port_ref *ref);
int cma_select_without_route(struct cma_device_filter filter, const union saddr *dst,
			     struct rdma_dev_addr *link, struct cma_port_ref *ref);
int cma_select_for_loopback(struct cma_device_filter filter, sa_family_t family,
			    struct rdma_dev_addr *link, struct cma_port_ref *ref);

/* source.c */

/**
 * struct cma_source - a question about a source, which cma_source_find() answers
 * @filter: given
 * @route: given: the namespace, any bound interface, and one address or both.
 *	The answer completes its source and its link
 * @bound: given if the id already has an RDMA port: that port's transport
 * @bound_device: the device of that port
 * @next_hop: given if the next hop's link address is wanted too, which may send
 *	packets; its fields are the last three arguments of addr_resolve()
 * @routed: the routing table has answered, so a resolution reports any later
 *	failure by an event
 * @gateway: that of the route; it has no family if there is none
 * @query: the wait for the next hop, when the result is -EINPROGRESS
 * @port: the RDMA port that was chosen, unless @bound. The caller releases it,
 *	even after a failure
 * @device: storage for the device's name in a cause
 *
 * A cause that comes back points into this structure, so record it before that goes.
 */
struct cma_source {
	struct cma_device_filter filter;
	struct addr_route route;
	const struct cma_transport *bound;
	const struct ib_device *bound_device;
	struct {
		unsigned long timeout_ms;
		void (*ready)(void *context);
		void *context;
	} next_hop;

	bool routed;
	union saddr gateway;
	struct addr_query *query;
	struct cma_port_ref port;
	char device[IB_DEVICE_NAME_MAX];
};

/* Starts a question with what the locked @id has so far. The caller adds to it. */
static inline void cma_source_init(struct cma_source *source, struct cma_id *id)
{
	lockdep_assert_held(&id->state_mutex);

	memset(source, 0, sizeof(*source));
	source->filter = cma_device_filter_of(&id->ep);
	source->route.src = *cma_src(&id->ep);
	source->route.link = *cma_link(&id->ep);
	source->route.bound_dev_if = id->ep.options.ifindex;
	source->bound = id->ep.transport;
	source->bound_device = id->ep.id.device;
}

int cma_check_interface(struct net *net, int ifindex, int err, struct cma_cause *cause);
int cma_source_find(struct cma_source *source, struct cma_cause *cause);
int cma_source_finish(struct cma_source *source, struct addr_query *query,
		      struct cma_cause *cause);

/* diagnose.c */
__cold void cma_diagnose_source(struct cma_source *source, struct cma_id *id,
				struct cma_cause *cause);
__cold void cma_diagnose_id(struct cma_id *id, enum hawser_reason symptom, struct cma_cause *cause);

/* configfs.c */
#ifdef CONFIG_INFINIBAND_ADDR_TRANS_CONFIGFS
int cma_configfs_init(void);
void cma_configfs_exit(void);
#else
static inline int cma_configfs_init(void)
{
	return 0;
}

static inline void cma_configfs_exit(void)
{
}
#endif

#endif /* CMA_DEVICE_H */
