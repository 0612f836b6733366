/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The administrator's rules. policy/ is given the facts of a connection, and
 * answers with a verdict and settings. It never sees an id. Each function has
 * kernel-doc where it is defined.
 */
#ifndef HAWSER_POLICY_H
#define HAWSER_POLICY_H

#include <linux/bits.h>
#include <linux/in6.h>
#include <linux/types.h>
#include <uapi/rdma/hawser_rule.h>

struct net;
struct netlink_ext_ack;
struct policy_port;
struct policy_slot;
struct policy_table;
struct task_struct;

/*
 * An effect is something that the first matching rule decides. The settings
 * are effects under their own numbers, and these two complete the set.
 */
#define POLICY_VERDICT		HAWSER_SETTING_UNSPEC
#define POLICY_LOG		HAWSER_NR_SETTINGS
#define POLICY_NR_EFFECTS	(POLICY_LOG + 1)
/* Only policy_effects() gives this bit. It says that some rule denies. */
#define POLICY_DENIES		POLICY_NR_EFFECTS
#define POLICY_ALL_SETTINGS	GENMASK(HAWSER_NR_SETTINGS - 1, 1)

struct policy_prefix {
	struct in6_addr address;
	u8 len;
	bool given;
};

struct policy_ports {
	u16 first;
	u16 last;
};

/*
 * What a rule says. An empty name matches everything. Zero the structure before
 * filling it in, because all that precedes @cgroup is compared as bytes.
 */
struct policy_spec {
	u8 direction;
	u8 verdict;
	bool per_peer;
	bool log;
	bool force;
	bool has_uids;
	u8 nr_ports;
	struct policy_prefix from;
	struct policy_prefix to;
	struct hawser_range uids;
	u32 device_port;
	struct policy_ports ports[HAWSER_RULE_PORTS_MAX];
	char ifname[HAWSER_RULE_IFNAME_SIZE];
	char device[HAWSER_RULE_DEVICE_SIZE];
	char owner[HAWSER_RULE_OWNER_SIZE];
	u32 limit;
	u32 settings;			/* BIT(setting) for each of @values that is set */
	u32 values[HAWSER_NR_SETTINGS];
	const char *cgroup;		/* a path from the host's root with a final "/", or NULL */
};

/*
 * The addresses of one end of a connection, with IPv4 mapped. A loopback
 * connection lists every name of this host, starting with 127.0.0.1, so that a
 * rule on one covers all. A listener has no peer address, and a wildcard no local
 * one. Per-peer limits and kept source ports use addresses[0].
 */
struct policy_host {
	unsigned int count;
	struct in6_addr addresses[4];
};

#define POLICY_NO_UID U32_MAX

/* For each effect, the position in a table of the first matching rule that has it. */
struct policy_matches {
	u16 first[POLICY_NR_EFFECTS];
};

/*
 * The result of a search. A connection is asked about up to three times, and this
 * saves searching the same table again. Its holder zeroes it when the facts change.
 */
struct policy_memo {
	u64 table;		/* the serial number of the table that was searched */
	struct policy_matches matches;
};

/**
 * struct policy_facts - a connection or a listener, as the rules see it
 * @memo: optional; an earlier search with the same facts, or room for this one
 * @direction: whether this host listens or connects
 * @from: the end that connects
 * @to: the end that listens
 * @port: the service's port
 * @by_gid: the addresses are the GIDs of an AF_IB connection, so the IP
 *	addresses and the interface that they stand for are not known
 * @is_program: @owner is a name that a program has chosen, and not a module's
 * @uid: the program's, in the user namespace that owns the network namespace;
 *	else POLICY_NO_UID
 * @device_port: the RDMA port, or 0
 * @ifnames: the interface, and its VRF or else "lo" for a loopback connection
 * @device: the RDMA device
 * @owner: the name of the module or the program
 * @cgroup: the program's, as policy_cgroup_path() gives it
 *
 * A name that is not known is empty.
 */
struct policy_facts {
	struct policy_memo *memo;
	enum hawser_direction direction;
	struct policy_host from;
	struct policy_host to;
	u16 port;
	bool by_gid;
	bool is_program;
	u32 uid;
	u32 device_port;
	char ifnames[2][HAWSER_RULE_IFNAME_SIZE];
	char device[HAWSER_RULE_DEVICE_SIZE];
	char owner[HAWSER_RULE_OWNER_SIZE];
	char cgroup[HAWSER_RULE_CGROUP_SIZE];
};

/**
 * struct policy_outcome - what the rules say of a connection; it holds no reference
 * @verdict: that of the rule @rules[POLICY_VERDICT], or HAWSER_VERDICT_NONE
 * @forced: BIT(setting) is set for each setting that overrides the consumer's own choice
 * @rules: for each effect, the preference number of the rule that gave it, or 0 if none did
 * @values: each setting's value; @values[POLICY_VERDICT] is the connection limit
 */
struct policy_outcome {
	enum hawser_verdict verdict;
	u32 forced;
	u32 rules[POLICY_NR_EFFECTS];
	u32 values[HAWSER_NR_SETTINGS];
};

/* A rule of a table, with its counters. @spec lasts as long as the table. */
struct policy_report {
	u32 pref;
	const struct policy_spec *spec;
	u64 hits;
	u64 refused;
	u32 connections;
};

int policy_init(void);
void policy_exit(void);

/* Asking the rules */
u32 policy_effects(struct net *net, enum hawser_direction direction);
bool policy_has_limits(struct net *net);
bool policy_is_awaited(struct net *net);
void policy_cgroup_path(struct task_struct *task, char path[HAWSER_RULE_CGROUP_SIZE]);
void policy_peek(struct net *net, const struct policy_facts *facts, struct policy_outcome *outcome);
void policy_choose(struct net *net, const struct policy_facts *facts,
		   struct policy_outcome *outcome);
void policy_listen(struct net *net, const struct policy_facts *facts,
		   struct policy_outcome *outcome);
int policy_screen(struct net *net, const struct policy_facts *facts,
		  struct policy_outcome *outcome);
int policy_admit(struct net *net, const struct policy_facts *facts, struct policy_outcome *outcome,
		 struct policy_slot **slot);
void policy_recount(struct net *net, const struct policy_facts *facts,
		    struct policy_outcome *outcome, struct policy_slot **slot);
void policy_slot_put(struct policy_slot *slot);

/* Source ports that are kept for a reconnection */
struct policy_port *policy_port_claim(struct net *net, const struct policy_facts *facts,
				      u16 *number);
void policy_port_keep(struct net *net, struct policy_port *port, u16 number);
void policy_port_free(struct policy_port *port);

/* Reading and changing the table */
struct policy_table *policy_table_get(struct net *net);
void policy_table_put(struct policy_table *table);
bool policy_table_report(const struct policy_table *table, unsigned int position,
			 struct policy_report *report);
int policy_add(struct net *net, u32 pref, const struct policy_spec *spec,
	       struct netlink_ext_ack *extack);
int policy_delete(struct net *net, u32 pref, const struct policy_spec *spec,
		  struct netlink_ext_ack *extack);
int policy_draft_begin(struct net *net, u32 author, struct netlink_ext_ack *extack);
int policy_draft_add(struct net *net, u32 author, u32 pref, const struct policy_spec *spec,
		     struct netlink_ext_ack *extack);
int policy_draft_commit(struct net *net, u32 author, struct netlink_ext_ack *extack);
void policy_draft_discard(struct net *net, u32 author);

#endif /* HAWSER_POLICY_H */
