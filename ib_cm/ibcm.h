/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The objects of ib_cm.ko, and what its files call in each other.
 *
 * Threads
 *
 * The MAD layer has one thread for each RDMA port. It matches each message to
 * its id and moves the id's state, and never waits. Whatever may wait has a work
 * item of its own: an id's runs its handler, and a peer's looks for the next hop
 * and makes the address handle. Repeats leave from the id's timer.
 *
 * Lock order
 *
 *	an id's lock
 *		a device's lock, or a peer's lock; never both
 *
 * No two ids are locked at once. All three locks disable interrupts, because
 * some drivers call ib_cm_notify() from theirs. keepalive.c has one more.
 *
 * Who frees
 *
 * An id has a reference for its owner, one while it is in the device's tables,
 * one while its timer is pending and one while its work is queued. Until the
 * handler has accepted a request, the owner of the new id is this module. When
 * the owner lets go, the id is *released*; it may stay in the tables to repeat a
 * DREQ or to recognise a repeated REQ. When it leaves them it is *retired*, and
 * from then on holds nothing of ib_core's. Removing a device retires all its
 * ids, so an owner that outlives the device has only memory left to free.
 *
 * A peer has a reference for each id that uses it, for each of its address
 * handles, for a neighbour lookup and for queued work. A handle has one while it
 * is its peer's current one, and one for each posted send. So a device that has
 * no peers has no send, no handle and no lookup, and its removal waits for that.
 *
 * A received message belongs to the MAD layer's thread, unless that has posted
 * it as an event; then whoever takes it from the id's pending events frees it.
 */
#ifndef IBCM_H
#define IBCM_H

#include <linux/cleanup.h>
#include <linux/kfifo.h>
#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include <rdma/ib_cache.h>
#include <uapi/rdma/hawser_mad.h>

#include <hawser/ib_cm.h>

#include "states.h"
#include "wire.h"

struct ibcm_peer;
struct ibcm_watch;

/* Neither the MAD layer's thread nor a caller with a spinlock can wait for reclaim. */
#define IBCM_GFP_NOWAIT (GFP_ATOMIC | __GFP_NOWARN)

/* Reclaim that waits for I/O may be waiting for the very connection that is being made. */
#define IBCM_GFP_SLEEP GFP_NOIO

/* A fuzzer follows received messages and events under these handles; see tests/torture/fuzz/. */
#define IBCM_KCOV_RECEIVE	0x4858
#define IBCM_KCOV_EVENTS	0x4859

/* The longest wait that a peer can impose, as an exponent: about a minute. */
#define IBCM_LONGEST_PEER_ORDER 24

static inline u32 ibcm_peer_order_to_ms(u8 order)
{
	return ibcm_order_to_ms(min_t(u8, order, IBCM_LONGEST_PEER_ORDER));
}

enum ibcm_counter {
	IBCM_TX_MSGS,
	IBCM_TX_RETRIES,
	IBCM_RX_MSGS,
	IBCM_RX_DUPLICATES,
	IBCM_COUNTERS
};

/* Why a message was not sent, or not acted upon. Documentation/ib-cm.rst explains each. */
enum ibcm_drop {
	IBCM_DROP_MALFORMED,
	IBCM_DROP_UNEXPECTED,
	IBCM_DROP_SOURCE_QP,
	IBCM_DROP_NOT_FROM_PEER,
	IBCM_DROP_FALSE_GID,
	IBCM_DROP_BAD_REQUEST,
	IBCM_DROP_STALE,
	IBCM_DROP_STALE_NOT_FROM_PEER,
	IBCM_DROP_NO_LISTENER,
	IBCM_DROP_OVERFLOW,
	IBCM_DROP_NO_MEMORY,
	IBCM_DROP_UNREACHABLE,
	IBCM_DROP_SEND_FAILED,
	IBCM_DROPS
};

/* The module's parameters, each of which turns off one safeguard. */
struct ibcm_checks {
	bool source_qp;
	bool peer;
	bool request_gid;
	bool request_fields;
	bool stale;
	bool random_ids;
};

extern struct ibcm_checks ibcm_checks;

/**
 * struct ibcm_port - an RDMA port
 * @dev: its device
 * @agent: sends and receives; NULL if the port has no connection manager
 * @num: its number
 * @link: its link layer
 * @routes_itself: the driver looks up a route for each packet, and stops sending
 *	for good if there is none
 * @counters: messages, by kind
 * @drops: messages that were dropped, by reason
 * @unheard: requests that found no listener, until they have been reported
 * @unheard_work: reports them
 */
struct ibcm_port {
	struct ibcm_device *dev;
	struct ib_mad_agent *agent;
	u32 num;
	enum ibcm_link link;
	bool routes_itself;
	atomic_long_t counters[IBCM_COUNTERS][IBCM_KINDS];
	atomic_long_t drops[IBCM_DROPS];
	DECLARE_KFIFO(unheard, struct ib_mad_recv_wc *, 64);
	struct work_struct unheard_work;
};

/* The ways to find an id from what its peer calls it. */
enum ibcm_index {
	IBCM_BY_REQ_ID,		/* ids that a REQ made */
	IBCM_BY_SIDR_ID,	/* ids that a SIDR_REQ made, until it is answered */
	IBCM_BY_QPN,		/* connections, until they end */
	IBCM_INDEXES
};

/* Why an id stays in the tables after its owner has let go. */
enum ibcm_linger {
	IBCM_LINGER_NOT,
	IBCM_LINGER_DREQ,	/* to repeat its DREQ */
	IBCM_LINGER_REQ,	/* to recognise a repeat of the REQ that made it */
	IBCM_LINGERS
};

/**
 * struct ibcm_device - an RDMA device
 * @ib: the device; not to be used once its removal has returned
 * @adapter: what our messages say of it
 * @refs: one until it is removed, and one for each id
 * @rcu: lets ib_create_cm_id() race with the removal
 * @lingering: how many released ids it has, by enum ibcm_linger
 * @parked: how many requests wait for a neighbour
 * @lock: guards the rest, and the queues of its listeners
 * @gone: its removal has begun; no id or peer may be added
 * @ids: by local communication ID
 * @remote: ids, by enum ibcm_index
 * @listeners: by service ID
 * @peers: by address vector
 * @nr_peers: how many are in @peers
 * @echoes: by communication ID; see echo.c
 * @probers: by peer and settings; see keepalive.c
 * @probes_paid_ns: when keepalive's rate allows for all that it has sent
 * @ports: by number
 */
struct ibcm_device {
	struct ib_device *ib;
	struct ibcm_adapter adapter;
	refcount_t refs;
	struct rcu_head rcu;
	atomic_t lingering[IBCM_LINGERS];
	atomic_t parked;

	spinlock_t lock;	/* see above */
	bool gone;
	struct rb_root ids;
	struct rb_root remote[IBCM_INDEXES];
	struct rb_root listeners;
	struct rb_root peers;
	unsigned int nr_peers;
	struct rb_root echoes;
	struct rb_root probers;
	u64 probes_paid_ns;

	struct ibcm_port ports[];
};

/* A path as a QP needs it. @av holds a reference to its source GID, if it has a GRH. */
struct ibcm_path {
	struct rdma_ah_attr av;
	u16 pkey_index;
	u8 ack_timeout;
};

/* What the route to a RoCE peer adds to a path. */
struct ibcm_next_hop {
	u8 dmac[ETH_ALEN];
	u8 hop_limit;
};

/* A key of enum ibcm_index. @number is a communication ID or a QP number. */
struct ibcm_remote_key {
	__be64 guid;
	u32 number;
	const union ib_gid *gid;	/* NULL matches any */
};

/* A received message. @wc is NULL once an id has taken it. */
struct ibcm_rx {
	struct ibcm_port *port;
	struct ib_mad_recv_wc *wc;
	union ibcm_mad *mad;
	enum ibcm_kind kind;
	struct ibcm_origin origin;
};

#define IBCM_PENDING_MAX 8

/*
 * The events that wait for an id's handler, oldest first. The table of states
 * bounds their number, so posting one needs no memory and cannot fail.
 */
struct ibcm_pending {
	struct ib_mad_recv_wc *wc[IBCM_PENDING_MAX];	/* NULL if no message caused it */
	u8 type[IBCM_PENDING_MAX];
	u8 first;
	u8 count;
	u8 send_status;		/* for an _ERROR event */
};

/**
 * struct ibcm_listener - what only a listening id has; under the device's lock
 * @id: that id
 * @node: in the device's listeners
 * @flows: the hosts that have requests waiting, by GID
 * @turns: the same hosts, in the order in which they will be served
 * @shares: how many calls of ib_destroy_cm_id() it takes to end the listening
 * @waiting: how many requests are in @flows
 * @dispatched: how many requests have left @flows for the workqueue
 * @in_handler: how many of those are in the handler
 * @closed: it has left the device's listeners, and its handler will not be entered again
 */
struct ibcm_listener {
	struct ibcm_id *id;
	struct rb_node node;
	struct rb_root flows;
	struct list_head turns;
	unsigned int shares;
	unsigned int waiting;
	unsigned int dispatched;
	unsigned int in_handler;
	bool closed;
};

/**
 * struct ibcm_id - a connection, a service ID resolution or a listener
 * @cm: what the owner sees
 * @dev: its device, with a reference
 * @refs: see "Who frees"
 * @lock: guards all that follows, and the states in @cm
 * @local_node: in the device's ids, unless @retired; also under the device's lock
 * @request_node: in IBCM_BY_REQ_ID or IBCM_BY_SIDR_ID, or empty; likewise
 * @qpn_node: in IBCM_BY_QPN, or empty; likewise
 * @remote_gid: the peer's; like @remote_guid and @remote_qpn, constant while indexed
 * @remote_guid: the node GUID of the peer's adapter
 * @remote_qpn: the peer's QP
 * @local_qpn: our QP
 * @remote_psn: the peer's starting PSN
 * @local_psn: our starting PSN
 * @tid: the transaction ID that our answers carry
 * @qp_type: of our QP; IB_QPT_UD in a service ID resolution
 * @pkey: the connection's partition
 * @mtu: the connection's MTU
 * @responder_resources: ours, as last sent or received
 * @initiator_depth: likewise
 * @retry_count: for our QP
 * @rnr_retry_count: for our QP
 * @mra_timeout: the service timeout of our MRA
 * @max_repeats: how often a message may be repeated
 * @repeats_left: of the message now being repeated
 * @linger: an enum ibcm_linger
 * @timed: @timer has been set, and neither stopped nor served
 * @path: the primary path
 * @alternate: the alternate path, or NULL
 * @peer: where its messages go, with a reference, or NULL
 * @unflushed: the peer on which a message was queued under @lock, with a reference
 * @watch: keepalive's state, or NULL
 * @timer: repeats @last, or ends timewait or lingering
 * @interval_ms: between repeats of a REQ, REP, DREQ or SIDR_REQ
 * @wait_ms: the same for the message now being repeated, which an MRA can change
 * @jitter_ms: by how much its repeats are early
 * @request_interval_ms: between the peer's repeats of the REQ that made this id
 * @scheduled: @work is queued or running, or a request still waits for its turn
 * @in_handler: the handler is running
 * @muted: no further event is posted or delivered
 * @disowned: the owner has called ib_destroy_cm_id(), or its handler has failed
 * @released: see "Who frees"
 * @retired: see "Who frees"
 * @work: delivers @pending
 * @pending: its events
 * @parent: until the request that made it is delivered, its listener, with a reference
 * @queue_node: until then, in the queue of its peer or of its listener, under their lock
 * @last: the message that it may have to repeat; see ibcm_id_reserve_last()
 * @listener: in IB_CM_LISTEN, a state that an id never leaves and sends nothing in
 */
struct ibcm_id {
	struct ib_cm_id cm;
	struct ibcm_device *dev;
	refcount_t refs;
	spinlock_t lock;	/* see above */

	struct rb_node local_node;
	struct rb_node request_node;
	struct rb_node qpn_node;
	union ib_gid remote_gid;
	__be64 remote_guid;
	u32 remote_qpn;
	u32 local_qpn;
	u32 remote_psn;
	u32 local_psn;
	__be64 tid;
	enum ib_qp_type qp_type;
	__be16 pkey;
	u8 mtu;
	u8 responder_resources;
	u8 initiator_depth;
	u8 retry_count;
	u8 rnr_retry_count;
	u8 mra_timeout;
	u8 max_repeats;
	u8 repeats_left;
	u8 linger;
	bool timed;

	struct ibcm_path path;
	struct ibcm_path *alternate;
	struct ibcm_peer *peer;
	struct ibcm_peer *unflushed;
	struct ibcm_watch *watch;

	struct timer_list timer;
	u32 interval_ms;
	u32 wait_ms;
	u32 jitter_ms;
	u32 request_interval_ms;

	bool scheduled;
	bool in_handler;
	bool muted;
	bool disowned;
	bool released;
	bool retired;
	struct work_struct work;
	struct ibcm_pending pending;
	struct ibcm_id *parent;
	struct list_head queue_node;

	union {
		union ibcm_mad *last;
		struct ibcm_listener *listener;
	};
};

static inline struct ibcm_id *ibcm_id_of(struct ib_cm_id *cm_id)
{
	return container_of(cm_id, struct ibcm_id, cm);
}

static inline struct ibcm_id *ibcm_id_get(struct ibcm_id *id)
{
	refcount_inc(&id->refs);
	return id;
}

static inline struct ibcm_envelope ibcm_id_envelope(const struct ibcm_id *id)
{
	return (struct ibcm_envelope){ id->tid, id->cm.local_id, id->cm.remote_id };
}

static inline bool ibcm_id_last_is(const struct ibcm_id *id, enum ibcm_kind kind)
{
	return id->last && ibcm_kind_of(id->last) == kind;
}

static inline union ibcm_mad *ibcm_mad_of(const struct ib_mad_recv_wc *wc)
{
	return (union ibcm_mad *)wc->recv_buf.mad;
}

#define IBCM_NO_BYTES ((struct ibcm_bytes){})

/* device.c */
int ibcm_devices_init(void);
void ibcm_devices_exit(void);
struct ibcm_device *ibcm_device_get(struct ib_device *ib);
void ibcm_device_put(struct ibcm_device *dev);
struct ibcm_port *ibcm_device_port(struct ibcm_device *dev, u32 num);

/* capture.c */

/* A message, and what became of it. @local may be NULL, and only a drop has a @drop. */
struct ibcm_sighting {
	const struct ibcm_port *port;
	const union ibcm_mad *mad;
	enum hawser_mad_fate fate;
	const union ib_gid *local;
	const union ib_gid *peer;
	u32 lid;
	const char *drop;
};

extern atomic_t ibcm_capture_starts;

int ibcm_capture_init(void);
void ibcm_capture_exit(void);
void ibcm_capture(const struct ibcm_sighting *seen);

static inline bool ibcm_is_captured(void)
{
	return unlikely(atomic_read(&ibcm_capture_starts));
}

/* counters.c */
void ibcm_counters_init(void);
int ibcm_counters_add(struct ibcm_port *port);
void ibcm_counters_remove(struct ibcm_port *port);
const char *ibcm_drop_name(enum ibcm_drop reason);
void ibcm_count_drop(struct ibcm_port *port, const union ibcm_mad *mad, const union ib_gid *gid,
		     u32 lid, enum ibcm_drop reason);

static inline void ibcm_count(struct ibcm_port *port, enum ibcm_counter counter,
			      enum ibcm_kind kind)
{
	atomic_long_inc(&port->counters[counter][kind]);
}

static inline void ibcm_rx_drop(const struct ibcm_rx *rx, enum ibcm_drop reason)
{
	ibcm_count_drop(rx->port, rx->mad, &rx->origin.sgid, rx->origin.slid, reason);
}

/* table.c */
void ibcm_table_init(void);
__be32 ibcm_table_spare_id(void);
int ibcm_table_add(struct ibcm_id *id);
void ibcm_table_remove(struct ibcm_id *id);
bool ibcm_table_index(struct ibcm_id *id, enum ibcm_index index);
void ibcm_table_unindex_request(struct ibcm_id *id);
void ibcm_table_unindex_qpn(struct ibcm_id *id);
struct ibcm_id *ibcm_table_find(struct ibcm_device *dev, __be32 local_id);
struct ibcm_id *ibcm_table_find_remote(struct ibcm_device *dev, enum ibcm_index index,
				       const struct ibcm_remote_key *key);
struct ibcm_id *ibcm_table_first(struct ibcm_device *dev);

/* path.c */
int ibcm_path_init(struct ibcm_device *dev, struct sa_path_rec *rec,
		   const struct ib_gid_attr *sgid, struct ibcm_path *path);
struct ibcm_path *ibcm_path_create_alternate(struct ibcm_device *dev, struct sa_path_rec *rec,
					     gfp_t gfp);
void ibcm_path_free_alternate(struct ibcm_path *path);
int ibcm_path_of_req(const struct ibcm_rx *rx, struct sa_path_rec *rec, struct ibcm_path *path);
int ibcm_path_to_origin(const struct ibcm_rx *rx, struct ibcm_path *path);
void ibcm_path_set_qp_dlid(struct ibcm_path *path, u32 dlid);

/* peer.c */
enum ibcm_urgency {
	IBCM_FIRST,		/* an id sends it for the first time */
	IBCM_REPEAT,		/* it has been sent before */
	IBCM_UNSOLICITED,	/* no owner asked for it */
};

struct ibcm_peer *ibcm_peer_find(struct ibcm_device *dev, const struct rdma_ah_attr *av,
				 gfp_t gfp);
struct ibcm_peer *ibcm_peer_get(struct ibcm_peer *peer);
void ibcm_peer_put(struct ibcm_peer *peer);
int ibcm_peer_queue(struct ibcm_peer *peer, const union ibcm_mad *mad, u32 qpn, u16 pkey_index,
		    enum ibcm_urgency urgency);
void ibcm_peer_flush(struct ibcm_peer *peer);
enum ib_wc_status ibcm_peer_send_status(const struct ibcm_peer *peer);
bool ibcm_peer_has_room(struct ibcm_peer *peer);
void ibcm_peer_resolve_for(struct ibcm_peer *peer, struct ibcm_id *child);
void ibcm_peers_drain(struct ibcm_device *dev);
void ibcm_send_done(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);

/* handle.c */
int ibcm_handles_init(void);
void ibcm_handles_exit(void);

/* id.c */
int ibcm_ids_init(void);
void ibcm_ids_exit(void);
struct ibcm_id *ibcm_id_create(struct ibcm_device *dev, gfp_t gfp);
void ibcm_id_put(struct ibcm_id *id);
unsigned long ibcm_id_lock(struct ibcm_id *id) __acquires(&id->lock);
void ibcm_id_unlock(struct ibcm_id *id, unsigned long flags) __releases(&id->lock);
void ibcm_id_set_path(struct ibcm_id *id, struct ibcm_path *path, struct ibcm_path *alternate,
		      struct ibcm_peer *peer);
void ibcm_id_move(struct ibcm_id *id, enum ib_cm_state next);
void ibcm_id_apply(struct ibcm_id *id, const struct ibcm_rule *rule, struct ibcm_rx *rx);
int ibcm_id_reserve_last(struct ibcm_id *id, gfp_t gfp);
void ibcm_id_forget_last(struct ibcm_id *id);
int ibcm_id_send(struct ibcm_id *id, const union ibcm_mad *mad, enum ibcm_urgency urgency);
void ibcm_id_prolong(struct ibcm_id *id, u8 service_timeout);
void ibcm_id_release(struct ibcm_id *id, bool silently);
void ibcm_id_abandon(struct ibcm_id *id);

/*
 * guard(ibcm_id) locks an id. Unlocking posts what was queued under the lock, so
 * that lock is never taken bare. guard(ibcm_lock) is for the other two locks.
 * Sparse does not see a guard end, so like guard(rcu) they tell it so at once.
 */
DEFINE_LOCK_GUARD_1(ibcm_id, struct ibcm_id,
		    _T->flags = ibcm_id_lock(_T->lock); __release(&_T->lock->lock),
		    ibcm_id_unlock(_T->lock, _T->flags), unsigned long flags)
DEFINE_LOCK_GUARD_1(ibcm_lock, spinlock_t,
		    spin_lock_irqsave(_T->lock, _T->flags); __release(_T->lock),
		    spin_unlock_irqrestore(_T->lock, _T->flags), unsigned long flags)

/* event.c */
extern struct workqueue_struct *ibcm_request_queue;

int ibcm_events_init(void);
void ibcm_events_exit(void);
void ibcm_events_work(struct work_struct *work);
void ibcm_event_post(struct ibcm_id *id, enum ib_cm_event_type type, struct ibcm_rx *rx);
void ibcm_events_start(struct ibcm_id *child);
void ibcm_events_mute(struct ibcm_id *id);
void ibcm_events_wait(struct ibcm_id *id);

/* echo.c */
bool ibcm_echo_receive(const struct ibcm_rx *rx);
int ibcm_ping(struct ib_device *ib, struct sa_path_rec *rec, const struct ib_gid_attr *sgid,
	      u32 timeout_ms, u64 *rtt_ns);

/* keepalive.c */
int ibcm_keepalive_init(void);
void ibcm_keepalive_exit(void);
int ibcm_keep_alive(struct ib_cm_id *cm_id, u32 interval_ms, u8 probes);
void ibcm_keepalive_follow(struct ibcm_id *id);
void ibcm_keepalive_answered(struct ibcm_id *id);

/* listener.c */
struct ibcm_id *ibcm_listener_find(struct ibcm_device *dev, __be64 service_id);
bool ibcm_listener_has_room(struct ibcm_id *id, const union ib_gid *host);
int ibcm_listener_enqueue(struct ibcm_id *id, struct ibcm_id *child);
bool ibcm_listener_enter(struct ibcm_id *id);
void ibcm_listener_leave(struct ibcm_id *id, bool entered);
bool ibcm_listener_unshare(struct ibcm_id *id);
void ibcm_listener_close(struct ibcm_id *id);

/* request.c */
void ibcm_receive_req(struct ibcm_rx *rx);
void ibcm_receive_sidr_req(struct ibcm_rx *rx);
void ibcm_request_resolved(struct ibcm_id *child, const struct ibcm_next_hop *hop);
void ibcm_request_refuse(struct ibcm_id *child, enum ibcm_drop reason);
const union ib_gid *ibcm_request_sender(struct ib_cm_id *cm_id);

/* unheard.c */
void ibcm_unheard_init(struct ibcm_port *port);
void ibcm_unheard_queue(struct ibcm_rx *rx);
void ibcm_unheard_observe(hawser_unheard_fn *observer);

/* receive.c */
void ibcm_receive(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		  struct ib_mad_recv_wc *wc);
bool ibcm_receive_for(struct ibcm_id *id, struct ibcm_rx *rx);
void ibcm_answer(const struct ibcm_rx *rx, const union ibcm_mad *mad, enum ibcm_urgency urgency);
void ibcm_answer_rej(const struct ibcm_rx *rx, enum ib_cm_rej_reason reason,
		     const union ib_gid *ari);
struct ibcm_id *ibcm_find_stale(const struct ibcm_rx *rx, const struct ibcm_remote_key *key);
void ibcm_end_stale(const struct ibcm_rx *rx, struct ibcm_id *stale);

/* reject.c */
void ibcm_reject_names_init(void);

/* send.c; the caller of one that takes a struct ibcm_id holds its lock */
int ibcm_send_mra(struct ib_cm_id *cm_id, u8 service_timeout, bool delayed,
		  const void *private_data, u8 private_data_len);
int ibcm_send_rej(struct ibcm_id *id, enum ib_cm_rej_reason reason, struct ibcm_bytes ari,
		  struct ibcm_bytes private);
int ibcm_send_dreq(struct ibcm_id *id, struct ibcm_bytes private);
int ibcm_send_drep(struct ibcm_id *id, struct ibcm_bytes private);
int ibcm_send_sidr_rep(struct ibcm_id *id, const struct ib_cm_sidr_rep_param *param);
void ibcm_format_own_dreq(const struct ibcm_id *id, union ibcm_mad *mad, struct ibcm_bytes private);
void ibcm_format_own_mra(const struct ibcm_id *id, union ibcm_mad *mad, struct ibcm_bytes private);

#endif /* IBCM_H */
