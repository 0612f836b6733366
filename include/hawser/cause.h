/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Why something failed, as told by the code that detected it. */
#ifndef HAWSER_CAUSE_H
#define HAWSER_CAUSE_H

#include <linux/module.h>
#include <linux/uidgid.h>
#include <uapi/rdma/hawser_reason.h>

#include <hawser/sockaddr.h>

struct policy_outcome;

/* Whom an id belongs to: a kernel module, with no valid @uid, or else a task. */
struct cma_owner {
	const char *module;
	struct task_struct *task;
	kuid_t uid;
};

/* A copy of a struct cma_owner that can outlive it. An empty @name means nobody. */
struct cma_owner_info {
	struct pid *pid;	/* of the process, with a reference; NULL if there is none */
	kuid_t uid;
	char name[MODULE_NAME_LEN];
};

/**
 * struct cma_cause - a failure, on its way to being recorded
 * @reason: its kind; HAWSER_REASON_NONE while no cause has been given
 * @status: the errno, or the status of the event
 * @call: the name of the function that failed; a string that lasts as long as rdma_cm.ko
 * @detail: @status in words, or the name of a limit; likewise
 * @state: the name of the id's state; likewise
 * @value: what was asked for or counted, such as a length or a number of tries
 * @limit: the bound that @value, or the caller, ran into
 * @elapsed_ms: how long the id had been waiting
 * @other_ifindex: a second interface, such as the one that a route would take
 * @other: a second address: a silent next hop, a multicast address, or that of @holder
 * @holder: who is in the way, such as the owner of a port that is in use.
 *	Recording the cause drops its reference
 * @repeats: how many more times the same thing happened
 * @owner: to whom it happened
 * @local: the local address concerned
 * @peer: the peer's address
 * @rules: what the rules did to the connection
 * @ps: the port space
 * @ifindex: the interface concerned
 * @device: the name of the RDMA device concerned
 * @port: the RDMA port of @device
 * @incoming: it befell a peer's request, not one of ours
 *
 * <uapi/rdma/hawser_reason.h> says which of @call to @holder each reason has. A
 * field from @owner on that is left zero is filled in from the id or the request.
 */
struct cma_cause {
	enum hawser_reason reason;
	int status;
	const char *call;
	const char *detail;
	const char *state;
	u32 value;
	u32 limit;
	u32 elapsed_ms;
	int other_ifindex;
	union saddr other;
	struct cma_owner_info holder;
	u32 repeats;

	const struct cma_owner *owner;
	const union saddr *local;
	const union saddr *peer;
	const struct policy_outcome *rules;
	u32 ps;
	int ifindex;
	const char *device;
	u32 port;
	bool incoming;
};

/* A pointer to a cause on the stack. Further arguments are designated initialisers. */
#define CMA_CAUSE(name, err, ...) \
	(&(struct cma_cause){ .reason = HAWSER_REASON_##name, .status = (err), __VA_ARGS__ })

/*
 * Says why an operation fails, and evaluates to @err. As with extack, the
 * caller passes @cause down zeroed. The first cause wins, because what fails
 * while cleaning up would otherwise hide it.
 */
#define cma_cause_set(cause, name, err, ...) ({				\
	struct cma_cause *__cause = (cause);				\
	int __err = (err);						\
									\
	if (!__cause->reason)						\
		*__cause = *CMA_CAUSE(name, __err, __VA_ARGS__);	\
	__err;								\
})

#endif /* HAWSER_CAUSE_H */
