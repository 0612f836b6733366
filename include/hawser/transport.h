/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The boundary between cma/ and a transport. A transport speaks to its lower
 * layer and reports what happened; it never changes an id's state or calls a
 * consumer.
 */
#ifndef HAWSER_TRANSPORT_H
#define HAWSER_TRANSPORT_H

#include <rdma/rdma_cm_hawser.h>

#include <compat/listed_id.h>
#include <hawser/sockaddr.h>

struct cma_id;

/* What a consumer has set. */
struct cma_options {
	u8 tos;
	u8 ack_timeout;
	u8 min_rnr_timer;
	bool tos_set;
	bool ack_timeout_set;
	bool min_rnr_timer_set;
	bool reuseaddr;
	bool afonly;
	bool afonly_set;
};

/* What the administrator has set for an RDMA port. Use READ_ONCE(). */
struct cma_port_defaults {
	enum ib_gid_type roce_mode;
	u8 roce_tos;
};

/**
 * struct cma_endpoint - a transport's view of an id, or of a listen point
 * @id: the public part
 * @listing: what ib_core reads; cma/ keeps it
 * @owner: the id itself, or the listener that the listen point serves
 * @transport: set with @id.device
 * @defaults: those of @id.port_num; NULL for a wildcard's listen point
 * @options: a listen point has a copy of its listener's
 * @ephemeral: nobody asked for this very source port
 * @lower: the lower layer's id; change it with cma_set_lower()
 * @route_query: the transport's own; set while it has a route to finish or cancel
 * @psn: the transport's own
 * @qkey: the transport's own
 * @notifying: the transport's own
 */
struct cma_endpoint {
	union {
		struct rdma_cm_id id;
		union id_listing listing;
	};
	struct cma_id *owner;
	const struct cma_transport *transport;
	const struct cma_port_defaults *defaults;
	struct cma_options options;
	bool ephemeral;
	void *lower;
	void *route_query;
	u32 psn;
	u32 qkey;
	atomic_t notifying;
};

static inline struct cma_endpoint *cma_endpoint_of(struct rdma_cm_id *id)
{
	return container_of(id, struct cma_endpoint, id);
}

static inline union saddr *cma_src(struct cma_endpoint *ep)
{
	return saddr_of(&ep->id.route.addr.src_addr);
}

static inline union saddr *cma_dst(struct cma_endpoint *ep)
{
	return saddr_of(&ep->id.route.addr.dst_addr);
}

static inline struct rdma_dev_addr *cma_link(struct cma_endpoint *ep)
{
	return &ep->id.route.addr.dev_addr;
}

/**
 * struct cma_group - a transport's view of a multicast membership
 * @addr: the group, as the consumer named it
 * @join_state: bits of enum ib_sa_mc_join_states
 * @lower: the transport's own
 */
struct cma_group {
	union saddr addr;
	u8 join_state;
	void *lower;
};

enum cma_rank {
	CMA_RANK_UNFIT,
	CMA_RANK_FALLBACK,
	CMA_RANK_BEST,
};

/**
 * struct cma_transport - the operations of one transport
 * @serves: whether an RDMA port is of this transport
 * @admits: 0 if ids of this port space and family can use it, else the errno
 * @host_holds_port: optional; whether the host's own stack uses a port, which
 *	an ephemeral port then avoids if it can
 * @rank_port: optional; how well a port reaches a wildcard or a GID, neither of
 *	which has an IP route. Unless it cannot, sets the local end of @link
 * @listen: opens a listen point. A wildcard does without the device on -EXDEV,
 *	which says that it has nothing to serve there; and on -EADDRINUSE or
 *	-EAFNOSUPPORT if some other device serves it
 * @close: destroys @lower, which rejects or disconnects as needed, and waits
 *	for its running reports. For ids and for listen points
 * @resolve_route: 0 with the path set; or -EINPROGRESS, and then
 *	cma_post_route() follows. NULL if there are no paths
 * @finish_route: sets the path after cma_post_route(); returns the status
 * @cancel_route: in place of @finish_route; no cma_post_route() follows
 * @complete_path: optional; adds to a consumer's path what it cannot know
 * @connect: creates the lower id and sends the request. On failure there is no
 *	lower id, and nothing was or will be reported
 * @adopt: points the lower id of a request at its new endpoint
 * @accept: answers a request; @param may be NULL. cma/ rejects on failure
 * @confirm: answers a CONNECT_RESPONSE; NULL if that is never reported
 * @reject: refuses a request, or a CONNECT_RESPONSE
 * @disconnect: @ep->lower is NULL if, and only if, @ep is listening
 * @notify: optional; may not sleep
 * @init_qp_attr: as rdma_init_qp_attr(), before the consumer's options
 * @read_gids: as rdma_read_gids(), with neither pointer NULL
 * @join: starts joining; cma_post_group() follows. NULL without multicast
 * @describe_group: fills in the event for a completed join, or fails
 * @leave: no cma_post_group() follows
 * @reject_msg: names the status of a REJECTED event,
 *	if it may have been used
 * @consumer_reject: the status which says that the peer's consumer refused
 * @reject_fails_qp: the QP goes to the error state before a REJECTED event,
 *	if it may have been used
 * @path_has_next_hop: a path records the next hop's link address, and so goes
 *	stale when that changes
 *
 * An operation on an id runs under its state mutex, but for @notify and @close.
 * @connect and @accept also have its handler mutex, and so may drop the state
 * mutex around a downcall that blocks. @listen has neither.
 *
 * The QP number and SRQ flag in @param are already those of the id's QP.
 */
struct cma_transport {
	bool (*serves)(const struct ib_device *device, u32 port);
	int (*admits)(enum rdma_ucm_port_space ps, sa_family_t family);
	bool (*host_holds_port)(struct net *net, u16 port);
	enum cma_rank (*rank_port)(struct ib_device *device, u32 port,
				   const union saddr *dst,
				   struct rdma_dev_addr *link);
	int (*listen)(struct cma_endpoint *point, int backlog);
	void (*close)(struct cma_endpoint *ep, void *lower);

	int (*resolve_route)(struct cma_endpoint *ep, unsigned long timeout_ms);
	int (*finish_route)(struct cma_endpoint *ep);
	void (*cancel_route)(struct cma_endpoint *ep);
	int (*complete_path)(struct cma_endpoint *ep, struct sa_path_rec *path);

	int (*connect)(struct cma_endpoint *ep,
		       const struct rdma_conn_param *param,
		       const struct rdma_ucm_ece *ece);
	void (*adopt)(struct cma_endpoint *ep);
	int (*accept)(struct cma_endpoint *ep,
		      const struct rdma_conn_param *param,
		      const struct rdma_ucm_ece *ece);
	int (*confirm)(struct cma_endpoint *ep);
	int (*reject)(struct cma_endpoint *ep, const void *data, u8 len,
		      u8 reason);
	int (*disconnect)(struct cma_endpoint *ep);
	int (*notify)(struct cma_endpoint *ep, enum ib_event_type event);

	int (*init_qp_attr)(struct cma_endpoint *ep, struct ib_qp_attr *attr,
			    int *mask);
	void (*read_gids)(struct cma_endpoint *ep, union ib_gid *sgid,
			  union ib_gid *dgid);

	int (*join)(struct cma_endpoint *ep, struct cma_group *group);
	int (*describe_group)(struct cma_endpoint *ep, struct cma_group *group,
			      struct rdma_ud_param *ud);
	void (*leave)(struct cma_endpoint *ep, struct cma_group *group);

	const char *(*reject_msg)(int reason);
	int consumer_reject;
	bool reject_fails_qp;
	bool path_has_next_hop;
};

extern const struct cma_transport ib_glue_ib_transport;
extern const struct cma_transport ib_glue_roce_transport;
extern const struct cma_transport iwarp_transport;

int ib_glue_init(void);
void ib_glue_exit(void);

/* Services for use inside an operation. */

/* On clearing, waits until nobody uses the old value; it may then be destroyed. */
void cma_set_lower(struct cma_endpoint *ep, void *lower);

/* Bracket a blocking downcall in @connect or @accept. */
void cma_downcall_begin(struct cma_endpoint *ep);
void cma_downcall_end(struct cma_endpoint *ep);

/* These move the QP that rdma_create_qp() made, if any. @param may be NULL. */
int cma_qp_to_rtr(struct cma_endpoint *ep, const struct rdma_conn_param *param);
int cma_qp_to_rts(struct cma_endpoint *ep, const struct rdma_conn_param *param);
int cma_qp_to_error(struct cma_endpoint *ep);

/* Reports that may sleep: they wait for the id's handler, and then run it. */

/**
 * struct cma_request - an incoming request that the transport has checked
 * @device: where it arrived
 * @port: its port there, or 0 to take the first that serves @link
 * @qp_type: for the new id
 * @local: the new id's source address
 * @peer: the new id's destination address
 * @target: the address that needs a GID on the port; usually @local
 * @link: the interface, as for addr_port_gid()
 * @path: optional
 * @alt_path: optional
 * @lower: the lower id
 * @event: the CONNECT_REQUEST
 */
struct cma_request {
	struct ib_device *device;
	u32 port;
	enum ib_qp_type qp_type;
	union saddr local;
	union saddr peer;
	const union saddr *target;
	struct rdma_dev_addr link;
	const struct sa_path_rec *path;
	const struct sa_path_rec *alt_path;
	void *lower;
	struct rdma_cm_event event;
};

/*
 * Offers a request to the listener behind @listener, which may be a listen
 * point. On 0 the lower id belongs to a new id, and stays valid at least until
 * the transport's callback returns. Otherwise it is unanswered and still the
 * transport's, which refuses it and reports nothing more for it; -ENOMEM asks
 * for the peer to retry.
 */
int cma_report_request(struct cma_endpoint *listener,
		       struct cma_request *request);

/*
 * Reports an event of a connection; one that the id's state does not expect is
 * dropped. If the handler ends the id, @close is called later from another
 * thread, so a transport never destroys the lower id of its own accord.
 */
void cma_report(struct cma_endpoint *ep, struct rdma_cm_event *event);

/* Reports that do not sleep: the handler runs later. */

/*
 * The one event without data that ends a connection or an attempt. Under RCU it
 * may race with the id's destruction, for a callback that @close cannot wait for.
 */
void cma_post_end(struct cma_endpoint *ep, enum rdma_cm_event_type type,
		  int status);
void cma_post_route(struct cma_endpoint *ep);
void cma_post_group(struct cma_group *group, int status);

/*
 * For a transport whose listen points share their lower listener: the listener
 * on @service_id that takes requests for @target arriving on @device and
 * interface @ifindex, or NULL. A @target of family AF_IB stands for a request
 * with no IP addresses. Release it with cma_listener_put().
 */
struct cma_endpoint *cma_listener_get(struct net *net, u64 service_id,
				      const struct ib_device *device,
				      const union saddr *target, int ifindex);
void cma_listener_put(struct cma_endpoint *listener);

#endif /* HAWSER_TRANSPORT_H */
