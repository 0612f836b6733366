/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/* Why something failed, was refused or was dropped. */
#ifndef _UAPI_RDMA_HAWSER_REASON_H
#define _UAPI_RDMA_HAWSER_REASON_H

/*
 * Numbers and names are for ever: add only at the end. A comment names the
 * HAWSER_A_* facts that a reason has beyond those of every failure.
 */
#define HAWSER_REASONS(R)							\
	R(NONE, "none")								\
	/* Any call */								\
	R(WRONG_STATE, "wrong-state")		/* CALL, STATE */		\
	R(BAD_ARGUMENT, "bad-argument")		/* CALL */			\
	R(BAD_COMMAND, "bad-command")		/* VALUE: its number */		\
	R(UNSUPPORTED, "unsupported")		/* CALL */			\
	R(NO_MEMORY, "no-memory")		/* CALL */			\
	R(TRANSPORT_ERROR, "transport-error")	/* CALL, unless an event */	\
	/* Binding */								\
	R(ADDRESS_NOT_LOCAL, "address-not-local") /* DETAIL, OTHER_IFNAME: its */ \
	R(NO_SCOPE, "no-scope")							\
	R(NO_INTERFACE, "no-interface")		/* VALUE: its index */		\
	R(PORT_PRIVILEGED, "port-privileged")	/* LIMIT: first free to all */	\
	R(PORT_IN_USE, "port-in-use")		/* HOLDER, OTHER_ADDR: its */	\
	R(PORT_HELD_BY_TCP, "port-held-by-tcp")	/* VALUE: the port, if offloaded */ \
	R(PORTS_EXHAUSTED, "ports-exhausted")	/* VALUE to LIMIT: the range */	\
	/* Resolving */								\
	R(NO_ROUTE, "no-route")			/* OTHER_IFNAME: one that is off */ \
	R(WRONG_INTERFACE, "wrong-interface")	/* DETAIL, OTHER_IFNAME: the route's */ \
	R(NEIGHBOUR_SILENT, "neighbour-silent")	/* OTHER_ADDR, ELAPSED_MS */	\
	R(GATEWAY_UNRESOLVED, "gateway-unresolved")				\
	R(NO_RDMA_DEVICE, "no-rdma-device") /* DETAIL, OTHER_IFNAME: for rxe */	\
	R(DEVICE_IN_OTHER_NETNS, "device-in-other-netns")			\
	R(NO_GID, "no-gid")	/* VALUE: RoCE version, OTHER_IFNAME: the source's */ \
	R(NO_PATH, "no-path")							\
	/* Connecting */							\
	R(DATA_TOO_LONG, "data-too-long")	/* CALL, VALUE, LIMIT */	\
	R(QP_FAILED, "qp-failed")		/* CALL */			\
	R(NOBODY_LISTENS, "nobody-listens")					\
	R(PEER_REJECTED, "peer-rejected")	/* DETAIL */			\
	R(PEER_GAVE_UP, "peer-gave-up")		/* DETAIL */			\
	R(PEER_SILENT, "peer-silent")	/* ELAPSED_MS, VALUE: tries, DETAIL: a doubt */ \
	R(BAD_REPLY, "bad-reply")						\
	R(DEADLINE_PASSED, "deadline-passed")	/* STATE, LIMIT: in ms */	\
	/* Refusing a request */						\
	R(BAD_REQUEST, "bad-request")						\
	R(TARGET_UNKNOWN, "target-unknown")					\
	R(REVERSE_ROUTE, "reverse-route")	/* OTHER_IFNAME, if routed */	\
	R(LISTENER_ON_OTHER_ADDRESS, "listener-on-other-address") /* HOLDER, OTHER_ADDR */ \
	R(LISTENER_ON_OTHER_INTERFACE, "listener-on-other-interface") /* HOLDER, OTHER_IFNAME */ \
	R(LISTENER_IN_OTHER_NETNS, "listener-in-other-netns")			\
	R(PEER_NOT_LOCAL, "peer-not-local")					\
	R(WRONG_QP_TYPE, "wrong-qp-type")	/* VALUE: asked, LIMIT: ours */	\
	R(BACKLOG_FULL, "backlog-full")		/* LIMIT */			\
	R(OWNER_REJECTED, "owner-rejected")					\
	R(OWNER_ABANDONED, "owner-abandoned")					\
	R(OWNER_DIED, "owner-died")						\
	/* Later */								\
	R(DISCONNECT_UNANSWERED, "disconnect-unanswered")			\
	R(NEIGHBOUR_MOVED, "neighbour-moved")					\
	R(JOIN_FAILED, "join-failed")		/* OTHER_ADDR: the group */	\
	R(KILLED, "killed")			/* HOLDER: by whom */		\
	R(DEVICE_REMOVED, "device-removed")					\
	R(REMOVAL_WAITING, "removal-waiting")	/* STATE, ELAPSED_MS */		\
	/* Sharing the host */							\
	R(USER_LIMIT, "user-limit")		/* DETAIL: its name, LIMIT */	\
	R(QP_UNAVAILABLE, "qp-unavailable")					\
	/* Connecting or disconnecting */					\
	R(PORT_NOT_SENDING, "port-not-sending") /* DETAIL, OTHER_IFNAME: rxe's */ \
	/* Refusing a request */						\
	R(WRONG_PARTITION, "wrong-partition")	/* VALUE: named, LIMIT: sent */	\
	R(CGROUP_FULL, "cgroup-full")						\
	/* Rules */								\
	R(RULE_DENIED, "rule-denied")		/* RULE */			\
	R(RULE_LIMIT, "rule-limit")		/* RULE, LIMIT */		\
	R(RULES_AWAITED, "rules-awaited")					\
	/* Refusing a request */						\
	R(NO_LISTENER, "no-listener")						\
	R(FALSE_SOURCE, "false-source")		/* OTHER_ADDR: the one named */	\
	/* Links and addresses that change */					\
	R(PORT_DOWN, "port-down")	/* DETAIL, OTHER_IFNAME: at fault, VALUE: ids */ \
	R(ADDRESS_REMOVED, "address-removed")	/* DETAIL, VALUE: ids */	\
	R(LISTENER_MOVED, "listener-moved")	/* VALUE: ids */		\
	R(MTU_MISMATCH, "mtu-mismatch")		/* VALUE: the peer's, LIMIT: ours */ \
	R(QP_ERROR, "qp-error")			/* VALUE: its number */		\
	/* Keepalive */								\
	R(PEER_UNREACHABLE, "peer-unreachable")					\
	R(PEER_RESTARTED, "peer-restarted")					\
	/* Any call */								\
	R(CREDENTIALS_CHANGED, "credentials-changed")				\
	/* How this host is set up */						\
	R(ADDRESS_TENTATIVE, "address-tentative") /* DETAIL, OTHER_ADDR */	\
	R(ADDRESS_MAPPED, "address-mapped")					\
	R(NO_SOURCE, "no-source")						\
	R(INTERFACE_ENSLAVED, "interface-enslaved") /* OTHER_IFNAME: its master */ \
	R(DEVICE_UNFIT, "device-unfit")		/* DETAIL, OTHER_IFNAME: where to add one */ \
	R(GID_INDEX_TOO_HIGH, "gid-index-too-high") /* VALUE, LIMIT */		\
	R(PEER_ON_THIS_HOST, "peer-on-this-host") /* DETAIL, OTHER_IFNAME: its */ \
	R(NEIGHBOUR_TABLE_FULL, "neighbour-table-full") /* DETAIL, LIMIT, VALUE: enough */ \
	R(CANNOT_SOLICIT, "cannot-solicit")	/* DETAIL */			\
	R(FIREWALL_DROPS, "firewall-drops")	/* DETAIL, VALUE: the port */	\
	/* Connecting */							\
	R(HOST_UNREACHABLE, "host-unreachable")

#define HAWSER_REASON_ENUMERATOR(id, name) HAWSER_REASON_##id,

enum hawser_reason {
	HAWSER_REASONS(HAWSER_REASON_ENUMERATOR)
	HAWSER_NR_REASONS
};

#endif /* _UAPI_RDMA_HAWSER_REASON_H */
