/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The lowest layer of cma/: decisions that take no lock, see no id and have no
 * side effect. KUnit walks them all.
 */
#ifndef CMA_TABLES_H
#define CMA_TABLES_H

#include <hawser/transport.h>

/* state.c */

/* In the order of progress. From CMA_FAILED on, there is no connection to come. */
enum cma_state {
	CMA_IDLE,
	CMA_BOUND,
	CMA_LISTENING,
	CMA_ADDR_QUERY,
	CMA_ADDR_KNOWN,
	CMA_ROUTE_QUERY,
	CMA_ROUTE_KNOWN,
	CMA_CONNECTING,		/* our request is out */
	CMA_RESPONDED,		/* the peer accepted; we have yet to confirm */
	CMA_REQUESTED,		/* the peer's request is unanswered */
	CMA_ACCEPTING,		/* we accepted; the peer has yet to confirm */
	CMA_CONNECTED,
	CMA_FAILED,		/* refused by either side, or timed out */
	CMA_DISCONNECTED,
	CMA_REMOVED,		/* the consumer knows that the device is going */
	CMA_DYING,		/* destroyed as far as the consumer can tell */
	CMA_NR_STATES,
};

/* What cma_state_after() gives for an event that must be dropped. */
#define CMA_UNEXPECTED CMA_NR_STATES

bool cma_state_may_move(enum cma_state from, enum cma_state to);
enum cma_state cma_state_after(enum cma_state state, enum rdma_cm_event_type event);
bool cma_state_gets_events(enum cma_state state);
bool cma_state_gets_advisory_events(enum cma_state state);
u32 cma_state_for_restrack(enum cma_state state);
const char *cma_state_name(enum cma_state state);

/* claim.c */

#define CMA_NR_PORT_SPACES 5

/**
 * struct cma_port_space - one row of the table of port spaces
 * @ps: its number, which is also the prefix of its service IDs
 * @kernel_only: no user program may listen in it or connect to it
 * @af_ib: an AF_IB address can be bound in it
 * @consumer_confirms: the active side gets CONNECT_RESPONSE even with a QP
 */
struct cma_port_space {
	enum rdma_ucm_port_space ps;
	bool kernel_only;
	bool af_ib;
	bool consumer_confirms;
};

const struct cma_port_space *cma_port_space(u64 ps);
const struct cma_port_space *cma_port_space_of_service(u64 service_id);
const struct cma_port_space *cma_port_space_select(enum rdma_ucm_port_space ps,
						   union saddr *addr);
unsigned int cma_port_space_index(const struct cma_port_space *space);
u64 cma_port_space_service(enum rdma_ucm_port_space ps, const union saddr *addr);

/*
 * What an id that holds a port asks of it. The port table keeps this copy, so
 * that it never reads an id whose state mutex it does not hold.
 */
struct cma_claim {
	struct in6_addr host;
	struct in6_addr peer;
	const struct ib_device *device;	/* never dereferenced; NULL means any device */
	int scope;			/* the interface of a link-local @host */
	int ifindex;			/* the bound interface or VRF, or 0 */
	int vrf;			/* the VRF of @ifindex, or 0 */
	kuid_t uid;
	u32 rdma_port;			/* of @device */
	u16 peer_port;
	sa_family_t family;
	u8 qp_type;
	u8 node_type;
	bool wildcard:1;		/* @host is the zero or a loopback address */
	bool loopback:1;		/* @host is 127.0.0.0/8 or ::1 */
	bool peer_wildcard:1;
	bool reuseaddr:1;
	bool reuseport:1;
	bool afonly:1;
	bool listening:1;
	bool reclaimed:1;		/* it has disconnected, and its user took the port again */
};

/* How closely a listener fits a request that it can take. The closest gets the request. */
enum cma_fit {
	CMA_FIT_NONE,
	CMA_FIT_AF_IB,		/* an AF_IB listener on the request's RDMA port, or on all */
	CMA_FIT_GID,		/* an AF_IB listener on the very GID */
	CMA_FIT_VRF,		/* an IP listener that is bound to the VRF of the interface */
	CMA_FIT_BEST,		/* any other IP listener */
};

void cma_claim_init(struct cma_claim *claim, const union saddr *src, const union saddr *dst,
		    const struct ib_device *device, const struct cma_options *options);
bool cma_claim_same_class(const struct cma_claim *a, const struct cma_claim *b);
bool cma_claim_same_group(const struct cma_claim *a, const struct cma_claim *b);
int cma_claim_clash(const struct cma_claim *a, const struct cma_claim *b);
bool cma_claim_may_share(const struct cma_claim *a, const struct cma_claim *b);
enum hawser_reason cma_claim_refusal(const struct cma_claim *listener,
				     const struct cma_request *request);
enum cma_fit cma_claim_fit(const struct cma_claim *listener, const struct cma_request *request);

#endif /* CMA_TABLES_H */
