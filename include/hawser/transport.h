/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The boundary between cma/ and a transport. A transport speaks to its lower
 * layer and reports what happened; it never changes an id's state or calls a
 * consumer.
 */
#ifndef HAWSER_TRANSPORT_H
#define HAWSER_TRANSPORT_H

#include <linux/rhashtable-types.h>
#include <rdma/rdma_cm_hawser.h>

#include <compat/listed_id.h>
#include <hawser/cause.h>

struct cma_id;
struct mem_cgroup;

/* What a consumer has set. By the time of a connect, the timeouts are all there. */
struct cma_options {
	u32 given;		/* bits of enum hawser_option */
	u32 backlog;
	int ifindex;
	u16 source_port;
	u16 wire_port;
	u8 tos;
	u8 ack_timeout;
	u8 min_rnr_timer;
	u8 service_level;
	u8 packet_lifetime;
	u8 response_order;	/* the timeout is 1 ms shifted left by this */
	u8 retries;
	u8 node_type;		/* of the devices that will do, or 0 for all */
	bool reuseaddr;
	bool reuseport;
	bool afonly;
};

#define cma_given(options, name) (READ_ONCE((options)->given) & BIT(HAWSER_OPT_##name))

/* What the administrator has set for an RDMA port. Use READ_ONCE(). */
struct cma_port_defaults {
	enum ib_gid_type roce_mode;
	u8 roce_tos;
};

/* By which a transport knows a request that this host sent. */
struct cma_postmark {
	struct rhash_head node;
	__be32 comm_id;
	u32 proof;
};

#define CMA_FIELDS_SIZE 128
#define CMA_FIELDS_AT ID_SECOND_GAP(CMA_FIELDS_SIZE, ID_LAYOUT_END)
#define CMA_PATH_AT ID_FIRST_GAP(sizeof(struct sa_path_rec), ID_LAYOUT_END + CMA_FIELDS_SIZE)

/**
 * struct cma_endpoint - a transport's view of an id, or of a listen point
 * @id: the public part
 * @listing: what ib_core reads; cma/ keeps it
 * @path: room for the primary path; see cma_set_path()
 * @owner: the id itself; NULL for a listen point
 * @net: never changes
 * @transport: set with @id.device
 * @memcg: pays for the requests of a program's listen point; otherwise NULL
 * @defaults: those of @id.port_num; NULL for a listen point
 * @options: a listen point has those of its first listener
 * @wire_port: the transport's to set: the UDP or TCP source port, if known
 * @ephemeral: nobody asked for this very source port
 * @postmarked: the transport's own
 * @lower: the lower layer's id; on an id, change it with cma_set_lower()
 * @route_query: the transport's own; set while it has a route or a service to finish
 * @postmark: the transport's own
 * @psn: the transport's own
 * @qkey: the transport's own
 * @notifying: the transport's own
 * @extension_ms: the transport's own
 * @most_tries: the transport's own
 * @dreq_timed: the transport's own
 */
struct cma_endpoint {
	union {
		struct rdma_cm_id id;
		union id_listing listing;
		struct {
			/* private: */
			u8 to_path[CMA_PATH_AT];
			/* public: */
			struct sa_path_rec path;
		};
		struct {
			/* private: */
			u8 to_fields[CMA_FIELDS_AT];
			/* public: */
			struct cma_id *owner;
			struct net *net;
			const struct cma_transport *transport;
			struct mem_cgroup *memcg;
			const struct cma_port_defaults *defaults;
			struct cma_options options;
			u16 wire_port;
			bool ephemeral;
			bool postmarked;
			void *lower;
			void *route_query;
			struct cma_postmark postmark;
			u32 psn;
			u32 qkey;
			atomic_t notifying;
			u32 extension_ms;
			u8 most_tries;
			bool dreq_timed;
		};
	};
};

static_assert(offsetofend(struct cma_endpoint, dreq_timed) <= CMA_FIELDS_AT + CMA_FIELDS_SIZE);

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

static inline void cma_set_path(struct cma_endpoint *ep, const struct sa_path_rec *path)
{
	ep->path = *path;
	ep->id.route.path_rec = &ep->path;
	ep->id.route.num_pri_alt_paths = 1;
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
 * @name: for the monitor
 * @serves: whether an RDMA port is of this transport
 * @set_defaults: optional; those of a new port, where they are not zero
 * @admits: 0 if ids of this port space and family can use it, else the errno
 * @host_holds_port: optional; whether the host's own stack uses a port, which
 *	an ephemeral port then avoids if it can
 * @rank_port: optional; how well a port reaches a zero address or a GID, neither
 *	of which has an IP route. Unless it cannot, sets the local end of @link
 * @rank_loopback: how well a device carries connections to 127.0.0.1 and ::1
 * @listen: opens a listen point, and sets its @lower. A wildcard does without
 *	the device on -EXDEV, which says that it has nothing to serve there; and
 *	on -EADDRINUSE or -EAFNOSUPPORT if some other device serves it
 * @close: destroys @lower, which rejects or disconnects as needed, and waits
 *	for its running reports. For ids and for listen points
 * @resolve_route: 0 with the path set; or -EINPROGRESS, and then
 *	cma_post_route() follows. NULL if there are no paths
 * @finish_route: sets the path after cma_post_route(); returns the status
 * @cancel_route: in place of @finish_route or @finish_service; nothing is posted
 * @find_service: optional; -EINPROGRESS, and then cma_post_service() follows
 * @finish_service: the number of records, which the caller frees; or an errno
 * @complete_path: optional; adds to a consumer's path what it cannot know
 * @tune_path: applies the options to the id's path. NULL if there are no paths
 * @connect: creates the lower id and sends the request. On failure there is no
 *	lower id, and nothing was or will be reported
 * @adopt: points the lower id of a request at its new endpoint
 * @accept: answers a request; @param may be NULL. cma/ rejects on failure
 * @confirm: answers a CONNECT_RESPONSE; NULL if that is never reported
 * @reject: refuses a request, or a CONNECT_RESPONSE
 * @disconnect: @ep->lower is NULL if, and only if, @ep is listening
 * @sever: ends an established connection, but leaves the QP to the consumer
 * @notify: optional; may not sleep
 * @is_overdue: for cma_check_later(); if the lower layer still waits for an
 *	answer, gives the event that ends the wait
 * @init_qp_attr: as rdma_init_qp_attr(), before the consumer's options
 * @read_gids: as rdma_read_gids(), with neither pointer NULL
 * @read_option: the value in force of an option that depends on the transport;
 *	-ENODATA if it knows no better than what was set; or -EOPNOTSUPP
 * @join: starts joining; cma_post_group() follows. NULL without multicast
 * @describe_group: fills in the event for a completed join, or fails
 * @leave: no cma_post_group() follows
 * @explain: the reason for an event's status, if the type alone does not say
 *	it. An operation's errno is presented as a CONNECT_ERROR
 * @explain_unfit: optional; why a port that carries an interface cannot send
 *	from an address on it
 * @reject_msg: names the status of a REJECTED event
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
	const char *name;
	bool (*serves)(const struct ib_device *device, u32 port);
	void (*set_defaults)(const struct ib_device *device, u32 port,
			     struct cma_port_defaults *defaults);
	int (*admits)(enum rdma_ucm_port_space ps, sa_family_t family);
	bool (*host_holds_port)(struct net *net, u16 port);
	enum cma_rank (*rank_port)(struct ib_device *device, u32 port,
				   const union saddr *dst,
				   struct rdma_dev_addr *link);
	enum cma_rank (*rank_loopback)(const struct ib_device *device);
	int (*listen)(struct cma_endpoint *point, int backlog);
	void (*close)(struct cma_endpoint *ep, void *lower);

	int (*resolve_route)(struct cma_endpoint *ep, unsigned long timeout_ms);
	int (*finish_route)(struct cma_endpoint *ep);
	void (*cancel_route)(struct cma_endpoint *ep);
	int (*find_service)(struct cma_endpoint *ep, const struct rdma_ucm_ib_service *wanted);
	int (*finish_service)(struct cma_endpoint *ep, struct sa_service_rec **records);
	int (*complete_path)(struct cma_endpoint *ep, struct sa_path_rec *path);
	void (*tune_path)(struct cma_endpoint *ep);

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
	int (*sever)(struct cma_endpoint *ep);
	int (*notify)(struct cma_endpoint *ep, enum ib_event_type event);
	bool (*is_overdue)(struct cma_endpoint *ep, struct rdma_cm_event *event);

	int (*init_qp_attr)(struct cma_endpoint *ep, struct ib_qp_attr *attr,
			    int *mask);
	void (*read_gids)(struct cma_endpoint *ep, union ib_gid *sgid,
			  union ib_gid *dgid);
	int (*read_option)(struct cma_endpoint *ep, enum hawser_option option,
			   u32 *value);

	int (*join)(struct cma_endpoint *ep, struct cma_group *group);
	int (*describe_group)(struct cma_endpoint *ep, struct cma_group *group,
			      struct rdma_ud_param *ud);
	void (*leave)(struct cma_endpoint *ep, struct cma_group *group);

	enum hawser_reason (*explain)(enum rdma_cm_event_type type, int status);
	void (*explain_unfit)(const struct cma_port_defaults *defaults, struct cma_cause *cause);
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

/* Calls @is_overdue after this time, in place of any earlier wish. */
void cma_check_later(struct cma_endpoint *ep, unsigned int ms);

/* These move the QP that rdma_create_qp() made, if any. @param may be NULL. */
int cma_qp_to_rtr(struct cma_endpoint *ep, const struct rdma_conn_param *param);
int cma_qp_to_rts(struct cma_endpoint *ep, const struct rdma_conn_param *param);
int cma_qp_to_error(struct cma_endpoint *ep);

/* Whether the id is a program's, whose word for a QP number is not to be taken. */
bool cma_is_user(const struct cma_endpoint *ep);

/* Whether the id's request is out and unanswered. Needs only RCU. */
bool cma_is_connecting(const struct cma_endpoint *ep);

/* Whether the consumer believes that its connection is up. */
bool cma_is_connected(const struct cma_endpoint *ep);

/* Reports that may sleep: they wait for the id's handler, and then run it. */

/**
 * struct cma_request - an incoming request
 * @device: where it arrived
 * @port: its port there, or 0 to take the first that serves @link
 * @service_id: the port space and port that it asks for
 * @qp_type: for the new id
 * @target: the address that it asks for; of family AF_IB if it names none
 * @local: the new id's source address
 * @peer: the new id's destination address
 * @own: the address that needs a GID on the port; usually @target
 * @link: the interface, as for addr_port_gid(); the transport pins its namespace
 * @vrf: the index of the interface's VRF, or 0
 * @from_here: it is proven to come from this host and namespace
 * @has_timeout: the peer has chosen @response_order for us
 * @response_order: as in struct cma_options
 * @path: optional
 * @alt_path: optional
 * @lower: the lower id
 * @event: the CONNECT_REQUEST
 */
struct cma_request {
	struct ib_device *device;
	u32 port;
	enum ib_qp_type qp_type;
	u64 service_id;
	union saddr target;
	union saddr local;
	union saddr peer;
	const union saddr *own;
	struct rdma_dev_addr link;
	int vrf;
	bool from_here;
	bool has_timeout;
	u8 response_order;
	const struct sa_path_rec *path;
	const struct sa_path_rec *alt_path;
	void *lower;
	struct rdma_cm_event event;
};

/*
 * Records why a request is refused, and returns the status. Without a namespace
 * in its link, that of its device gets the record. Any call below that fails
 * has done this.
 */
int cma_refuse(const struct cma_request *request, struct cma_cause *cause);

/*
 * Checks a request against the routing table of @netdev, on which it came, and
 * sets its VRF. One for a loopback address must be from here instead.
 */
int cma_request_check(struct cma_request *request, struct net_device *netdev);

/*
 * Finds who listens for a request, and describes them as a listen point; or
 * returns NULL. Release it with cma_listener_put().
 */
struct cma_endpoint *cma_listener_get(const struct cma_request *request);
void cma_listener_put(struct cma_endpoint *listener);

/*
 * Whether an id in the request's namespace is connecting to a loopback address,
 * with the request's two ports. If so, gives its source.
 */
bool cma_find_loopback_caller(const struct cma_request *request, union saddr *source);

/* As cma_refuse(), for a request that has found its listener. */
int cma_listener_refuse(struct cma_endpoint *listener, const struct cma_request *request,
			struct cma_cause *cause);

/*
 * Offers a request to @listener. On 0 the lower id belongs to a new id, and stays
 * valid at least until the transport's callback returns. Otherwise it is
 * unanswered and still the transport's, which refuses it and reports nothing
 * more for it; -ENOMEM asks for the peer to retry.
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
void cma_post_service(struct cma_endpoint *ep);
void cma_post_group(struct cma_group *group, int status);

#endif /* HAWSER_TRANSPORT_H */
