/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A program is a few steps, each a message for one of our parsers. */
#ifndef FUZZ_H
#define FUZZ_H

#include <string.h>

#include "../../ucma/common.h"

#define MAX_STEPS	20
#define STEP_DATA	640
#define FIRST_PORT	7440	/* none of its ports has a byte of poison */
#define NR_PORTS	6

/* What the compiler leaves on the stack, and SLUB in a free object. No input has them. */
#define STACK_POISON	0xfe
#define SLAB_POISON	0x6b

enum target {
	TARGET_COMMAND,
	TARGET_MONITOR,
	TARGET_MAPPER,
	TARGET_WIRE,
	/* These need our own ib_cm. */
	TARGET_MESSAGE,
	TARGET_CALL,
	NR_TARGETS
};

struct step {
	__u8 target;
	__u8 op;
	__u8 variant;	/* each target's own */
	__u16 in;	/* bytes of data */
	__u16 out;	/* room for the reply */

	union {
		__u8 data[STEP_DATA];
		__u64 alignment;
	};
};

struct program {
	unsigned int count;
	struct step steps[MAX_STEPS];
};

struct target_ops {
	const char *name;
	void (*open)(void);			/* optional */
	void (*invent)(struct step *step);	/* a step that is well formed */
	bool (*run)(const struct step *step);	/* whether it got past the first checks */
	void (*tidy)(void);			/* optional; after each program */
};

extern const struct target_ops command_target, monitor_target, mapper_target, wire_target;
extern const struct target_ops message_target, call_target;

/* main.c */
extern unsigned int nr_targets;
void examine_reply(const void *reply, size_t len);
void complain(const char *what);

/* invent.c */
unsigned int roll(unsigned int sides);
__u32 some_number(void);
union ucm_addr some_address(void);
void invent_program(struct program *program);
void mutate_program(struct program *program, const struct program *other);

/* command.c */
extern __u32 last_qp;
void invent_conversation(struct program *program);

/* message.c */
void invent_exchange(struct program *program);
bool invent_sweep(struct program *program);
void judge_messages(void);

/* kcov.c */
void kcov_open(void);
void kcov_start(void);
void kcov_harvest(void);
bool kcov_await_request(void);
bool kcov_await_message(void);
bool kcov_found_more(void);
unsigned int kcov_blocks(void);

extern const struct target_ops *const targets[NR_TARGETS];

#endif
