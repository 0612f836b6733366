/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The recent failures of each namespace, which outlive their ids. */
#ifndef CMA_JOURNAL_H
#define CMA_JOURNAL_H

#include <linux/module.h>

#include <hawser/cause.h>

#define CMA_JOURNAL_SIZE	256
#define CMA_JOURNAL_PER_REASON	32

/* A struct cma_owner that has been written down. With no uid and no name, it is nobody. */
struct cma_party {
	struct pid *pid;	/* NULL unless it was a process that still existed */
	kuid_t uid;
	char name[MODULE_NAME_LEN];
};

/* A struct cma_cause that has been written down. Zero it first: it is compared as bytes. */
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
	u16 service;	/* the port that was not picked at random */
	struct in6_addr local_host;
	struct in6_addr peer_host;
	union saddr other;
	struct cma_party owner;
	struct cma_party holder;
	char ifname[IFNAMSIZ];
	char other_ifname[IFNAMSIZ];
	char device[IB_DEVICE_NAME_MAX];

	/* Of the last one. */
	union saddr local;
	union saddr peer;
	u32 elapsed_ms;
	u64 cookie;
	u64 when;		/* in jiffies */

	u64 count;
};

int cma_journals_init(void);
void cma_journals_exit(void);

void cma_journal_add(struct net *net, const struct cma_failure *failure);
int cma_journal_read(struct net *net, u64 *position,
		     int (*visit)(const struct cma_failure *failure, void *context),
		     void *context);
u64 cma_journal_count(struct net *net, enum hawser_reason reason);

#endif /* CMA_JOURNAL_H */
