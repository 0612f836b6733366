/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Why something failed, as told by the code that knows. */
#ifndef HAWSER_CAUSE_H
#define HAWSER_CAUSE_H

#include <linux/uidgid.h>
#include <uapi/rdma/hawser_reason.h>

#include <hawser/sockaddr.h>

/* Whose an id is: a module's, with no valid @uid, or else a task's. */
struct cma_owner {
	const char *module;
	struct task_struct *task;
	kuid_t uid;
};

/**
 * struct cma_cause - a failure; whatever is zero is not known, or is the id's
 * @reason: its kind, which says what the facts below mean
 * @status: the errno or the event's status
 * @call: static; the function that failed
 * @detail: static; @status in words
 * @state: static; the name of the id's state
 * @value: a fact
 * @limit: a fact
 * @elapsed_ms: a fact
 * @other: a fact
 * @other_ifindex: a fact
 * @holder: a fact
 * @repeats: how many more times it happened
 * @owner: to whom it happened
 * @local: where it happened
 * @peer: likewise
 * @ps: likewise
 * @ifindex: likewise
 * @device: likewise, by name
 * @port: of @device
 * @incoming: it befell a peer's request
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
	const union saddr *other;
	const struct cma_owner *holder;
	u32 repeats;

	const struct cma_owner *owner;
	const union saddr *local;
	const union saddr *peer;
	u32 ps;
	int ifindex;
	const char *device;
	u32 port;
	bool incoming;
};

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
