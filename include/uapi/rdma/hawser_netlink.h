/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * Hawser's generic netlink family. It answers for the socket's network
 * namespace. An attribute that does not apply, is not known, or is not for the
 * asker to see is left out. "Admin" means CAP_NET_ADMIN over the namespace.
 *
 * The dumps of ids, failures, stats and tallies take ALL_NETNS from an admin of the
 * initial namespace. They then cover every namespace, and each message has NETNS.
 * Each notification has NETNS and TIME_NS, and perhaps LOST.
 *
 * Documentation/netlink/specs/hawser.yaml describes the family for generic tools.
 */
#ifndef _UAPI_RDMA_HAWSER_NETLINK_H
#define _UAPI_RDMA_HAWSER_NETLINK_H

#define HAWSER_GENL_NAME	"hawser"
#define HAWSER_GENL_VERSION	1

/* Carries HAWSER_CMD_EVENT, HAWSER_CMD_FAILURE and HAWSER_CMD_LOG. Joining it needs admin. */
#define HAWSER_GENL_MONITOR	"monitor"

/*
 * These two carry the notifications of every namespace, and only in the initial one.
 * The second leaves out events, and so spares connections the cost of describing them.
 */
#define HAWSER_GENL_MONITOR_ALL	"monitor-all"
#define HAWSER_GENL_AUDIT	"audit"

#define HAWSER_KILL_MAX		4096

/* A higher port is likely to be ephemeral, and is not counted as a service. */
#define HAWSER_SERVICE_MAX	32767

enum hawser_command {
	HAWSER_CMD_UNSPEC,

	/*
	 * Dump; one message an id: COOKIE, STATE, AGE_MS, LOCAL, PEER, PORT_SPACE,
	 * QP_TYPE, QPN, IFNAME, DEVICE, DEVICE_PORT, TRANSPORT, OWNER, TOS,
	 * WIRE_PORT, REASON, FAULT, MTU, for a connection DIRECTION, QP_STATE and PEER_QPN,
	 * and for a listener BACKLOG and PENDING. RULE, VERDICT
	 * and each GIVEN say what the rules did, here and in the next two commands.
	 */
	HAWSER_CMD_ID,

	/*
	 * Dump of recent failures, oldest first; without admin, only those of the
	 * asker's own ids. Each has REASON, STATUS, AGE_MS, COUNT, COOKIE, LOCAL,
	 * PEER, PORT_SPACE, IFNAME, DEVICE, DEVICE_PORT, OWNER, and the facts that
	 * <rdma/hawser_reason.h> names.
	 */
	HAWSER_CMD_FAILURE,

	/*
	 * Takes PEER, LOCAL or both, and perhaps IFINDEX. Without PEER it asks
	 * what a bind to LOCAL would find. Sends no packet, and records nothing.
	 * The reply has LOCAL, PEER, IFNAME, OTHER_ADDR (the gateway), DEVICE,
	 * DEVICE_PORT, TRANSPORT, GID, GID_INDEX, ROCE_VERSION and MTU as far as it
	 * got; if a step failed or is bound to, also REASON, STATUS and that reason's
	 * facts. Without a REASON, DETAIL and OTHER_IFNAME describe a doubt.
	 * The rules are asked about PEER's port, and about the sender unless MODULE,
	 * COMM or UID names another owner.
	 */
	HAWSER_CMD_ROUTE,

	/* Also a dump. A message has many of REASON_COUNTER, STATE_COUNTER and LATENCY. */
	HAWSER_CMD_STATS,

	/*
	 * Admin. Ends those of COOKIES that are connected or connecting. The reply
	 * has the COOKIES of these, unless there were none.
	 */
	HAWSER_CMD_KILL,

	/* Notification only: what HAWSER_CMD_ID has, with EVENT and STATUS. */
	HAWSER_CMD_EVENT,

	/*
	 * Admin. Dump of the rules in order, all from one version of the table.
	 * Each has RULE, RULE_SPEC, HITS, and for a limit CONNECTIONS and REFUSED.
	 */
	HAWSER_CMD_RULE,

	/*
	 * Admin. Takes RULE_SPEC, and RULE unless the rule is to come last. It gives
	 * EEXIST if that preference is taken, and ENOSPC if the table is full.
	 */
	HAWSER_CMD_RULE_ADD,

	/* Admin. Deletes the first rule that has RULE, RULE_SPEC or both; or gives ENOENT. */
	HAWSER_CMD_RULE_DELETE,

	/*
	 * Admin. These three replace the whole table in one step. BEGIN opens an empty
	 * draft, or gives EBUSY while another socket has one. STAGE takes RULE and
	 * RULE_SPEC, in rising order of preference. COMMIT puts the draft in force.
	 * A rule that cannot be staged discards the draft, and so does closing the
	 * socket; STAGE and COMMIT then give ESTALE.
	 */
	HAWSER_CMD_RULE_BEGIN,
	HAWSER_CMD_RULE_STAGE,
	HAWSER_CMD_RULE_COMMIT,

	/*
	 * Notification only, for each connection that a rule logs: RULE, VERDICT,
	 * DIRECTION, TIME_MS, LOCAL, PEER, IFNAME, DEVICE, DEVICE_PORT and OWNER.
	 * VERDICT is either allow or deny.
	 */
	HAWSER_CMD_LOG,

	/*
	 * Dump. Takes PEER, and perhaps LOCAL, IFINDEX and LIMIT, the wait in ms.
	 * The first message is as HAWSER_CMD_ROUTE's reply. Unless that has a REASON,
	 * the peer's connection manager is asked once, and a second message has
	 * RTT_NS, or else REASON, STATUS and that reason's facts.
	 */
	HAWSER_CMD_PING,

	/*
	 * Dump of the counters of failures: REASON, COUNT, and perhaps DEVICE and SERVICE.
	 * The counts of a reason add up to its REASON_COUNTER.
	 */
	HAWSER_CMD_TALLY,
};

enum hawser_attr {
	HAWSER_A_UNSPEC,
	HAWSER_A_PAD,
	HAWSER_A_COOKIE,		/* u64: names an id until the module is unloaded */
	HAWSER_A_COOKIES,		/* up to HAWSER_KILL_MAX of u64 */
	HAWSER_A_STATE,			/* string */
	HAWSER_A_AGE_MS,		/* u64: in that state; since the last such failure */
	HAWSER_A_LOCAL,			/* sockaddr_in, sockaddr_in6 or sockaddr_ib */
	HAWSER_A_PEER,			/* likewise */
	HAWSER_A_OTHER_ADDR,		/* likewise */
	HAWSER_A_PORT_SPACE,		/* u32: enum rdma_ucm_port_space */
	HAWSER_A_QP_TYPE,		/* u32: enum ib_uverbs_qp_type */
	HAWSER_A_QPN,			/* u32 */
	HAWSER_A_IFINDEX,		/* u32: in a question, as HAWSER_OPT_INTERFACE */
	HAWSER_A_IFNAME,		/* string */
	HAWSER_A_OTHER_IFNAME,		/* string */
	HAWSER_A_DEVICE,		/* string */
	HAWSER_A_DEVICE_PORT,		/* u32 */
	HAWSER_A_TRANSPORT,		/* string: infiniband, roce or iwarp */
	HAWSER_A_GID,			/* 16 bytes */
	HAWSER_A_GID_INDEX,		/* u32 */
	HAWSER_A_ROCE_VERSION,		/* u32 */
	HAWSER_A_OWNER,			/* nest: MODULE; or UID, perhaps PID, COMM, CGROUP */
	HAWSER_A_HOLDER,		/* likewise */
	HAWSER_A_MODULE,		/* string */
	HAWSER_A_UID,			/* u32 */
	HAWSER_A_PID,			/* u32: for admin and that user; see also NS_PID */
	HAWSER_A_COMM,			/* string of any bytes: for admin and that user */
	HAWSER_A_BACKLOG,		/* u32; left out if there is no limit */
	HAWSER_A_PENDING,		/* u32 */
	HAWSER_A_TOS,			/* u32 */
	HAWSER_A_WIRE_PORT,		/* u32 */
	HAWSER_A_EVENT,			/* string */
	HAWSER_A_REASON,		/* u32: enum hawser_reason */
	HAWSER_A_STATUS,		/* s32: a negative errno, or a code from the wire */
	HAWSER_A_COUNT,			/* u64; of a failure, its repeats with any source port */
	HAWSER_A_CALL,			/* string: the function that failed */
	HAWSER_A_DETAIL,		/* string: STATUS in words */
	HAWSER_A_VALUE,			/* u32 */
	HAWSER_A_LIMIT,			/* u32 */
	HAWSER_A_ELAPSED_MS,		/* u32 */
	HAWSER_A_REASON_COUNTER,	/* nest: REASON, COUNT */
	HAWSER_A_STATE_COUNTER,		/* nest: STATE, COUNT of entries, VALUE: ids in it now */
	HAWSER_A_LATENCY,		/* nest: PHASE, SUM_NS, and each BUCKET in order */
	HAWSER_A_PHASE,			/* string: address, route, connect, answer, confirm */
	HAWSER_A_SUM_NS,		/* u64 */
	HAWSER_A_BUCKET,		/* nest: its own COUNT; BOUND_NS, but for the last */
	HAWSER_A_BOUND_NS,		/* u64: the longest time in the bucket */
	HAWSER_A_RULE,			/* u32: a rule's preference, which names it; never 0 */
	HAWSER_A_RULE_SPEC,		/* nest: see <rdma/hawser_rule.h> */
	HAWSER_A_HITS,			/* u64: connections that the rule has acted on */
	HAWSER_A_CONNECTIONS,		/* u32: those that count against its limit now */
	HAWSER_A_REFUSED,		/* u64: those that its limit has refused */
	HAWSER_A_VERDICT,		/* u32: enum hawser_verdict */
	HAWSER_A_DIRECTION,		/* u32: enum hawser_direction */
	HAWSER_A_GIVEN,			/* nest: SETTING, VALUE, RULE and perhaps FORCE */
	HAWSER_A_SETTING,		/* u32: enum hawser_setting */
	HAWSER_A_FORCE,			/* flag */
	HAWSER_A_TIME_MS,		/* u64: since 1970, in UTC */
	HAWSER_A_PEER_QPN,		/* u32 */
	HAWSER_A_QP_STATE,		/* string: RESET, INIT, RTR, RTS, SQD, SQE or ERR */
	HAWSER_A_MTU,			/* u32: of an InfiniBand or RoCE path, in bytes */
	HAWSER_A_FAULT,			/* u32: enum hawser_reason; why an id is cut off now */
	HAWSER_A_RTT_NS,		/* u64 */
	HAWSER_A_ALL_NETNS,		/* flag */
	HAWSER_A_NETNS,			/* u32: the inode number of a network namespace */
	HAWSER_A_TIME_NS,		/* u64: since 1970, in UTC */
	HAWSER_A_NS_PID,		/* nest: PID_NS, PID; in notifications, in place of PID */
	HAWSER_A_PID_NS,		/* u32: the inode number of a PID namespace */
	HAWSER_A_CGROUP,		/* string: for an admin in the initial user namespace */
	HAWSER_A_SERVICE,		/* u32: the server's port */
	HAWSER_A_LOST,			/* u32: earlier notifications that found no memory */

	__HAWSER_A_COUNT,
	HAWSER_A_MAX = __HAWSER_A_COUNT - 1
};

#endif /* _UAPI_RDMA_HAWSER_NETLINK_H */
