/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The boundary between cma/ and a transport. A transport speaks to its lower
 * layer (ib_cm or iw_cm) and reports what happened; it never changes an id's
 * state or calls a consumer. Documentation/transports.rst has the contract.
 */
#ifndef HAWSER_TRANSPORT_H
#define HAWSER_TRANSPORT_H

#include <linux/timer.h>
#include <rdma/rdma_cm_hawser.h>

#include <compat/restrack.h>
#include <hawser/cause.h>

struct mem_cgroup;

/* What a consumer has set on an id. Both timeouts have a value by the time of a connect. */
struct cma_options {
	u32 given;		/* which have been set: bits of enum hawser_option */
	u32 backlog;
	u32 keepalive_ms;
	int ifindex;		/* the bound interface or VRF, or 0 */
	u16 source_port;
	u16 wire_port;
	u8 tos;
	u8 ack_timeout;
	u8 min_rnr_timer;
	u8 service_level;
	u8 packet_lifetime;
	u8 response_order;	/* the response timeout is 1 ms shifted left by this */
	u8 retries;
	u8 keepalive_probes;
	u8 node_type;		/* the only kind of device that the id may use, or 0 for any */
	bool reuseaddr;
	bool reuseport;
	bool afonly;
};

#define cma_given(options, name) (READ_ONCE((options)->given) & BIT(HAWSER_OPT_##name))

/* Datagram service has no connection, and an XRC target's QP may outlive its id. */
static inline bool cma_qp_type_has_keepalive(enum ib_qp_type type)
{
	return type != IB_QPT_UD && type != IB_QPT_XRC_INI;
}

/* What the administrator has set for an RDMA port in configfs. Use READ_ONCE(). */
struct cma_port_defaults {
	enum ib_gid_type roce_mode;
	u8 roce_tos;
};

/* Room for a transport's own state. A timer's size depends on the kernel's configuration. */
#define CMA_TRANSPORT_PRIVATE_SIZE (sizeof(struct timer_list) + 48)

/**
 * struct cma_endpoint - a transport's view of an id, or of a listen point
 * @id: the part that the consumer sees
 * @restrack: what ib_core reads, at the offsets where it expects it; cma/ keeps it
 * @net: the network namespace; never changes
 * @transport: set together with @id.device
 * @defaults: those of the RDMA port @id.port_num; NULL for a listen point
 * @lower: the lower layer's id; on an id, change it only with cma_set_lower()
 * @options: a listen point has those of the first id that listened
 * @wire_port: the UDP or TCP source port of the connection, once the transport has set it
 * @route_mtu: the largest IP packet that the route to the peer carries; 0 without a route
 * @ephemeral: the source port was picked by cma/, not asked for
 * @path: storage for the primary path; see cma_set_path()
 * @priv: the transport's own state, zeroed at first; cma/ never looks inside
 */
struct cma_endpoint {
	union {
		struct rdma_cm_id id;
		union id_restrack restrack;
	};
	struct net *net;
	const struct cma_transport *transport;
	const struct cma_port_defaults *defaults;
	void *lower;
	struct cma_options options;
	u16 wire_port;
	u16 route_mtu;
	bool ephemeral;
	struct sa_path_rec path;
	u8 priv[CMA_TRANSPORT_PRIVATE_SIZE] __aligned(8);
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

static inline void cma_set_path(struct cma_endpoint *ep, const struct sa_path_rec *path)
{
	ep->path = *path;
	ep->id.route.path_rec = &ep->path;
	ep->id.route.num_pri_alt_paths = 1;
}

/**
 * struct cma_mcast - a transport's view of a multicast membership
 * @addr: the multicast address, as the consumer named it
 * @join_state: bits of enum ib_sa_mc_join_states
 * @lower: the transport's own
 */
struct cma_mcast {
	union saddr addr;
	u8 join_state;
	void *lower;
};

/* How well an RDMA port suits a destination that has no IP route. */
enum cma_rank {
	CMA_RANK_UNFIT,
	CMA_RANK_FALLBACK,
	CMA_RANK_BEST,
};

/**
 * struct cma_transport - the operations of one transport
 * @name: as the monitor shows it
 * @serves: whether an RDMA port is of this transport
 * @set_defaults: optional; fills in the defaults of a new RDMA port
 * @admits: 0 if ids of this port space and family can use the transport, else the errno
 * @host_holds_port: optional; whether the host's TCP stack uses a port number,
 *	which an ephemeral port then avoids if it can
 * @check_source: optional; called when rdma_resolve_addr() has itself bound an
 *	id to a device and to a port that was asked for by number. An errno fails
 *	that call, which leaves the id unbound
 * @rank_port: optional; how well an RDMA port reaches a zero address or a GID.
 *	Unless it is unfit, sets the local end of @link
 * @rank_loopback: how well a device carries connections to 127.0.0.1 and ::1
 * @listen: opens a listen point, and sets its @lower. @memcg pays for the
 *	requests of a program, and is otherwise NULL; it outlives the point.
 *	A wildcard listener does without the device on -EXDEV, which says that
 *	there is nothing to serve; and on -EADDRINUSE or -EAFNOSUPPORT if some
 *	other device serves it
 * @close: destroys @lower, which rejects or disconnects as needed, and waits
 *	for its running reports. For ids and for listen points
 * @resolve_route: 0 with the path set; or -EINPROGRESS, and then
 *	cma_post_route() follows. NULL if there are no paths
 * @finish_route: optional; sets the path after cma_post_route(); returns the status
 * @cancel_route: optional; withdraws the query of @resolve_route or @find_service,
 *	if one is out. Nothing is posted afterwards
 * @find_service: optional; -EINPROGRESS, and then cma_post_service() follows
 * @finish_service: the number of records, which the caller frees; or an errno
 * @complete_path: optional; adds to a consumer's path what the consumer cannot know
 * @tune_path: applies the options to the id's path. NULL if there are no paths
 * @connect: creates the lower id and sends the request. It returns within
 *	cma_connect_time_left(). On failure there is no lower id, and nothing was
 *	or will be reported
 * @adopt: points the lower id of a request at its new endpoint
 * @accept: answers a request; @param may be NULL. cma/ rejects on failure
 * @confirm: answers a CONNECT_RESPONSE; NULL if that is never reported
 * @reject: refuses a request, or a CONNECT_RESPONSE
 * @disconnect: @ep->lower is NULL if, and only if, @ep is listening
 * @finish_disconnect: must follow a @disconnect that returned -EINPROGRESS, which
 *	counts as success and pins @lower. With @wait it holds no lock, and returns
 *	only when the consumer may safely drain its QP
 * @kill: ends an established connection for the administrator, and leaves the
 *	QP to the consumer
 * @notify: optional; as rdma_notify(). It may not sleep
 * @poll_event: called after cma_post_poll(); says whether it has filled in an
 *	event of the connection, which is then delivered as by cma_report()
 * @ping: optional; times a round trip to the connection manager at the end of the
 *	id's path. It holds only the handler mutex, and sleeps. -ETIMEDOUT is no answer
 * @init_qp_attr: as rdma_init_qp_attr(), before the consumer's options are applied
 * @read_gids: as rdma_read_gids(), with neither pointer NULL
 * @read_option: the value in force of an option that depends on the transport;
 *	-ENODATA if it knows no better than what was set; or -EOPNOTSUPP
 * @join: starts joining; cma_post_mcast() follows. NULL without multicast
 * @describe_mcast: fills in the event for a completed join, or fails
 * @leave: no cma_post_mcast() follows
 * @explain: the reason for an event's status, or HAWSER_REASON_NONE if the type
 *	alone says it. The errno of an operation that set no @cause is presented
 *	as a CONNECT_ERROR
 * @explain_unfit: optional; why an RDMA port that carries an interface cannot
 *	send from an address on it
 * @reject_msg: names the status of a REJECTED event
 * @consumer_reject: the status which says that the peer's consumer refused
 * @reject_fails_qp: the QP goes to the error state before a REJECTED event,
 *	if it may have been used
 * @path_has_next_hop: a path records the next hop's link address, and so goes
 *	stale when that changes
 *
 * An operation on an id runs under the id's state mutex, but for @notify, @close
 * and @finish_disconnect. @connect and @accept also hold its handler mutex, and so
 * may drop the state mutex around a downcall that blocks. @listen holds neither.
 *
 * An operation that fails may say why in @cause, with cma_cause_set(). The QP
 * number and SRQ flag in @param are already those of the id's QP.
 */
struct cma_transport {
	const char *name;
	bool (*serves)(const struct ib_device *device, u32 port);
	void (*set_defaults)(const struct ib_device *device, u32 port,
			     struct cma_port_defaults *defaults);
	int (*admits)(enum rdma_ucm_port_space ps, sa_family_t family);
	bool (*host_holds_port)(struct net *net, u16 port);
	int (*check_source)(struct cma_endpoint *ep, struct cma_cause *cause);
	enum cma_rank (*rank_port)(struct ib_device *device, u32 port,
				   const union saddr *dst,
				   struct rdma_dev_addr *link);
	enum cma_rank (*rank_loopback)(const struct ib_device *device);
	int (*listen)(struct cma_endpoint *point, int backlog, struct mem_cgroup *memcg,
		      struct cma_cause *cause);
	void (*close)(struct cma_endpoint *ep, void *lower);

	int (*resolve_route)(struct cma_endpoint *ep, unsigned long timeout_ms);
	int (*finish_route)(struct cma_endpoint *ep);
	void (*cancel_route)(struct cma_endpoint *ep);
	int (*find_service)(struct cma_endpoint *ep, const struct rdma_ucm_ib_service *wanted);
	int (*finish_service)(struct cma_endpoint *ep, struct sa_service_rec **records);
	int (*complete_path)(struct cma_endpoint *ep, struct sa_path_rec *path);
	void (*tune_path)(struct cma_endpoint *ep);

	int (*connect)(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		       const struct rdma_ucm_ece *ece, struct cma_cause *cause);
	void (*adopt)(struct cma_endpoint *ep);
	int (*accept)(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		      const struct rdma_ucm_ece *ece, struct cma_cause *cause);
	int (*confirm)(struct cma_endpoint *ep, struct cma_cause *cause);
	int (*reject)(struct cma_endpoint *ep, const void *data, u8 len,
		      u8 reason);
	int (*disconnect)(struct cma_endpoint *ep, struct cma_cause *cause);
	void (*finish_disconnect)(void *lower, bool wait);
	int (*kill)(struct cma_endpoint *ep);
	int (*notify)(struct cma_endpoint *ep, enum ib_event_type event);
	bool (*poll_event)(struct cma_endpoint *ep, struct rdma_cm_event *event);
	int (*ping)(struct cma_endpoint *ep, u32 timeout_ms, u64 *rtt_ns);

	int (*init_qp_attr)(struct cma_endpoint *ep, struct ib_qp_attr *attr,
			    int *mask);
	void (*read_gids)(struct cma_endpoint *ep, union ib_gid *sgid,
			  union ib_gid *dgid);
	int (*read_option)(struct cma_endpoint *ep, enum hawser_option option,
			   u32 *value);

	int (*join)(struct cma_endpoint *ep, struct cma_mcast *mcast);
	int (*describe_mcast)(struct cma_endpoint *ep, struct cma_mcast *mcast,
			      struct rdma_ud_param *ud);
	void (*leave)(struct cma_endpoint *ep, struct cma_mcast *mcast);

	enum hawser_reason (*explain)(enum rdma_cm_event_type type, int status);
	void (*explain_unfit)(const struct cma_port_defaults *defaults, struct cma_cause *cause);
	const char *(*reject_msg)(int reason);
	int consumer_reject;
	bool reject_fails_qp;
	bool path_has_next_hop;
};

/* Of cma/, only main.c names these. */
extern const struct cma_transport ib_glue_ib_transport;
extern const struct cma_transport ib_glue_roce_transport;
extern const struct cma_transport iw_glue_transport;

int ib_glue_init(void);
void ib_glue_exit(void);

/**
 * struct cma_request - an incoming request
 * @device: where it arrived
 * @port: its RDMA port there, or 0 to take the first that serves @link
 * @qp_type: for the new id
 * @service_id: the port space and port that it asks for
 * @target: the address that it asks for; of family AF_IB if it names none
 * @local: the new id's source address
 * @peer: the new id's destination address
 * @own: the address that needs a GID on the RDMA port; usually @target
 * @link: the interface, as for addr_port_gid(); the transport pins its namespace
 * @vrf: the index of the interface's VRF, or 0; set by cma_request_check()
 * @mtu: the largest IP packet that can go back to the peer, or 0 if unknown; likewise
 * @is_local: it is proven to come from this host and namespace
 * @has_gids: it travelled between two GIDs, so an AF_IB listener can take it
 * @handshake_done: TCP has already reached the peer and heard back, so the
 *	routing table is not asked about it
 * @peer_retries: the peer sends it again if it is dropped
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
	u32 mtu;
	bool is_local;
	bool has_gids;
	bool handshake_done;
	bool peer_retries;
	bool has_timeout;
	u8 response_order;
	const struct sa_path_rec *path;
	const struct sa_path_rec *alt_path;
	void *lower;
	struct rdma_cm_event event;
};

/* What a transport calls. Each has kernel-doc where it is defined. */

/* From inside an operation */
void cma_set_lower(struct cma_endpoint *ep, void *lower);
void cma_downcall_begin(struct cma_endpoint *ep);
void cma_downcall_end(struct cma_endpoint *ep);
long cma_connect_time_left(struct cma_endpoint *ep);
int cma_qp_to_rtr(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		  struct cma_cause *cause);
int cma_qp_to_rts(struct cma_endpoint *ep, const struct rdma_conn_param *param,
		  struct cma_cause *cause);
int cma_qp_to_error(struct cma_endpoint *ep, struct cma_cause *cause);
bool cma_is_user(const struct cma_endpoint *ep);
bool cma_is_connecting(const struct cma_endpoint *ep);
bool cma_is_connected(const struct cma_endpoint *ep);

/* For an incoming request, in this order. They may sleep, and record their own failures. */
int cma_refuse(const struct cma_request *request, struct cma_cause *cause);
bool cma_find_loopback_caller(const struct cma_request *request, union saddr *source);
int cma_request_check(struct cma_request *request, struct net_device *netdev);
bool cma_serves(u64 service_id);
void cma_report_unheard(const struct cma_request *request);
struct cma_endpoint *cma_listener_get(const struct cma_request *request);
int cma_listener_refuse(struct cma_endpoint *listener, const struct cma_request *request,
			struct cma_cause *cause);
int cma_report_request(struct cma_endpoint *listener, struct cma_request *request);
void cma_listener_put(struct cma_endpoint *listener);

/* Waits for the id's handler, and then runs it in the calling thread. */
void cma_report(struct cma_endpoint *ep, struct rdma_cm_event *event);

/* These do not sleep and cannot fail: the handler runs later. */
void cma_post_end(struct cma_endpoint *ep, enum rdma_cm_event_type type, int status);
void cma_post_poll(struct cma_endpoint *ep);
void cma_post_route(struct cma_endpoint *ep);
void cma_post_service(struct cma_endpoint *ep);
void cma_post_mcast(struct cma_mcast *mcast, int status);

#endif /* HAWSER_TRANSPORT_H */
