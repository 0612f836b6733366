/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The boundary between cma/ and monitor/. The monitor gets copies, and so never
 * locks an id. Each function has kernel-doc where it is defined.
 */
#ifndef HAWSER_MONITOR_H
#define HAWSER_MONITOR_H

#include <rdma/rdma_cm.h>

#include <hawser/cause.h>
#include <hawser/policy.h>

/* The value of a number in struct cma_id_info that the id does not have. */
#define CMA_INFO_ABSENT (-1)

/* An id at one moment. An address without a family, or an empty name, is absent. */
struct cma_id_info {
	u64 cookie;
	u32 netns;			/* the inode number of its namespace */
	bool passive;			/* it came with a request */
	const char *state;
	u64 age_ms;			/* how long it has been in that state */
	union saddr local;
	union saddr peer;
	u32 ps;
	u32 qp_type;
	u32 qpn;
	u32 peer_qpn;
	const char *qp_state;		/* NULL if it is not known */
	u32 mtu;			/* of its path, in bytes */
	char ifname[IFNAMSIZ];
	char device[IB_DEVICE_NAME_MAX];
	u32 port;
	const char *transport;
	struct cma_owner_info owner;
	enum hawser_reason reason;	/* of its last failure */
	enum hawser_reason fault;	/* what is wrong with its RDMA port or address now */
	s64 tos;
	s64 wire_port;
	s64 backlog;
	s64 pending;
	struct policy_outcome rules;	/* the verdict, and the settings that the id took */
};

/*
 * A struct cma_cause that has been recorded, and so points at nothing that can
 * go away. It is compared as bytes, so zero it before filling it in.
 */
struct cma_failure {
	/* Failures that agree in everything before @local are repeats of one another. */
	enum hawser_reason reason;
	int status;
	const char *call;
	const char *detail;
	const char *state;
	u32 value;
	u32 limit;
	u32 ps;
	u32 port;
	u16 service;	/* the server's port, which unlike the client's is the same each time */
	bool incoming;	/* whether that port is ours */
	struct in6_addr local_host;
	struct in6_addr peer_host;
	union saddr other;
	struct cma_owner_info owner;
	struct cma_owner_info holder;
	char ifname[IFNAMSIZ];
	char other_ifname[IFNAMSIZ];
	char device[IB_DEVICE_NAME_MAX];
	struct policy_outcome rules;

	/* These describe the latest of the repeats. */
	union saddr local;
	union saddr peer;
	u32 elapsed_ms;
	u64 cookie;
	u64 when;		/* in jiffies */

	u64 count;
};

/**
 * struct cma_observer - who is told of events and failures as they happen
 * @is_watching: whether anybody wants the events of a namespace. It is asked for
 *	every event, so it must be cheap
 * @event: the id that @info describes has an event; it is locked
 * @failure: a failure has been recorded, whether or not anybody wants it
 * @log: a rule logs a connection, which is described as a failure is. It was
 *	refused if it has a reason
 *
 * All of them run in the thread that sets up the connection, and must not wait.
 */
struct cma_observer {
	bool (*is_watching)(struct net *net);
	void (*event)(struct net *net, const struct cma_id_info *info,
		      const struct rdma_cm_event *event);
	void (*failure)(struct net *net, const struct cma_failure *failure);
	void (*log)(struct net *net, const struct cma_failure *connection, bool incoming);
};

void cma_observer_set(const struct cma_observer *observer);

struct cma_walk;

struct cma_walk *cma_inspect_start(void);
int cma_inspect_ids(struct cma_walk *walk, struct net *net,
		    int (*visit)(const struct cma_id_info *info, void *context), void *context);
void cma_inspect_stop(struct cma_walk *walk);
size_t cma_kill_ids(struct net *net, u64 *wanted, size_t count, u64 *killed);
void cma_rules_recount(struct net *net);

int cma_journal_read(struct net *net, u64 *position,
		     int (*visit)(const struct cma_failure *failure, void *context),
		     void *context);
u64 cma_journal_count(struct net *net, enum hawser_reason reason);

/* How often a reason has occurred on one device and for one service. Either may be absent. */
struct cma_tally {
	u64 count;
	enum hawser_reason reason;
	u16 service;
	char device[IB_DEVICE_NAME_MAX];
};

bool cma_journal_tally(struct net *net, unsigned int index, struct cma_tally *tally);

/**
 * struct cma_route_info - what a bind or a resolution would find
 * @found: the addresses, interface and device, as far as they were found; its
 *	@other is the gateway. It has a reason only if a step failed or a rule denies
 * @transport: its name, or NULL without a device
 * @has_gid: whether the next three are set
 * @gid: the source GID
 * @gid_index: its index in the RDMA port's table
 * @roce_version: 1 or 2, or 0 on other transports
 * @mtu: that of the path in bytes, or 0 if the route alone does not decide it
 */
struct cma_route_info {
	struct cma_failure found;
	const char *transport;
	bool has_gid;
	union ib_gid gid;
	u32 gid_index;
	u32 roce_version;
	u32 mtu;
};

void cma_inspect_route(struct net *net, const union saddr *src, const union saddr *dst,
		       int bound_dev_if, const struct cma_owner *owner,
		       struct cma_route_info *info);

/* The histogram of a step's time. The first bucket ends at 4 us, each later at four times that. */
#define CMA_NR_BUCKETS 14
#define CMA_BUCKET_BOUND_NS(bucket) (BIT_ULL(12 + 2 * (bucket)) - 1)

#define CMA_STATS_NR_STATES 16
#define CMA_STATS_NR_STEPS 5

/* A namespace's counters: for each state of an id, and for each step of set-up. */
struct cma_stats_info {
	struct cma_state_info {
		const char *name;
		u64 entered;
		u64 now;
	} states[CMA_STATS_NR_STATES];
	struct cma_step_info {
		const char *name;
		u64 sum_ns;
		u64 buckets[CMA_NR_BUCKETS];	/* the last has no upper bound */
	} steps[CMA_STATS_NR_STEPS];
};

void cma_stats_read(struct net *net, struct cma_stats_info *info);

/* Of cma/, only main.c names these. */
int monitor_init(void);
void monitor_exit(void);

#endif /* HAWSER_MONITOR_H */
