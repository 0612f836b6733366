// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Messages of every kind for the ids of our own ib_cm, and calls on ids that have no
 * rdma_cm above them. A message's step holds its body. Its op is its kind, and its
 * variant names a link and one of the program's latest ids, whose communication IDs
 * are filled in as it runs. So are small QP numbers.
 */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../forge.h"
#include "../kernel/bare_abi.h"
#include "fuzz.h"

#define VARIANT_AGE		0x03	/* 0 is the newest id */
#define VARIANT_ROCE		0x04
#define VARIANT_NO_ID		0x08
#define VARIANT_QUIRK(variant)	((variant) >= 0xd0 ? ((variant) >> 4) - 0xc : QUIRK_NONE)

#define MAX_IDS		16
#define NEARBY		4
#define SWEEP_TRIES	8
#define ABSENT_LID	0x777
#define EVENT_COMM_EST	4
#define EVENT_PATH_MIG	6

static struct sender senders[] = {
	{ .from = "vhca1", .to = "vhca0" },
	{ .from = "10.78.0.9", .to = "10.78.0.1", .interface = "outer" },
};

static const char devices[][16] = { "vhca0", "rxe2" };
static int files[] = { -1, -1 };

/* The ids that have moved during this program, oldest first. */
static struct move ids[MAX_IDS];
static unsigned int nr_ids;
static __u32 serial, remote_qps;
static bool child_is_due;

static bool met[NR_KINDS][NR_STATES], moved[NR_KINDS];

/* Returns the id that moved last, or NULL. One that appears as it ends is an earlier program's. */
static struct move *follow_moves(void)
{
	struct move move, *last = NULL;

	while (next_move(&move)) {
		unsigned int i = 0;

		while (i < nr_ids && ids[i].local_id != move.local_id)
			i++;
		if (i == MAX_IDS || (i == nr_ids && (move.state == IDLE || move.state == TIMEWAIT)))
			continue;
		nr_ids += i == nr_ids;
		ids[i] = move;
		last = &ids[i];
	}
	return last;
}

static void message_open(void)
{
	moves_open();
	for (size_t i = 0; i < ARRAY_SIZE(senders); i++)
		sender_open(&senders[i]);
}

static void invent_message(struct step *step, enum kind kind, unsigned int variant)
{
	*step = (struct step){ .target = TARGET_MESSAGE, .op = kind, .variant = variant };
	/* Changes fall within this, which has every field but the private data. */
	step->in = kind == REQ ? 140 : kind == LAP ? 64 : kind == REP ? 36 : 24;
	forge_body(step->data, kind, &senders[!!(variant & VARIANT_ROCE)], BARE_SERVICES, 0);
}

static void message_invent(struct step *step)
{
	invent_message(step, roll(NR_KINDS), roll(2) * VARIANT_ROCE | (roll(4) ? 0 : roll(256)));
}

/* A DREQ names one of our latest QPs, and other messages one of the peer's. */
static void fill_in_qpn(__u8 *body, unsigned int kind)
{
	__u8 *field = body + qpn_offset(kind);
	__be32 number;

	if (field == body || field[0] || field[1] || field[2] >= NEARBY)
		return;
	number = htonl((kind == DREQ ? last_qp - field[2] : remote_qps + field[2]) << 8);
	memcpy(field, &number, 3);
}

static bool message_run(const struct step *step)
{
	unsigned int kind = step->op, age = step->variant & VARIANT_AGE, known;
	enum quirk quirk = VARIANT_QUIRK(step->variant);
	struct move id = {};
	__u8 body[BODY_SIZE];
	bool took;

	follow_moves();
	known = nr_ids;
	if (age < nr_ids && !(step->variant & VARIANT_NO_ID))
		id = ids[nr_ids - 1 - age];
	memcpy(body, step->data, sizeof(body));
	forge_ids(body, kind, id.remote_id ?: ++serial, id.local_id);
	fill_in_qpn(body, kind);

	kcov_harvest();
	if (!forge_send(&senders[!!(step->variant & VARIANT_ROCE)], kind, body, quirk) ||
	    !kcov_await_message())
		complain("a message did not reach ib_cm");
	took = follow_moves();
	child_is_due = nr_ids > known;

	if (kind < NR_KINDS && !quirk) {
		met[kind][id.state] |= id.local_id != 0;
		moved[kind] |= took;
	}
	return took;
}

const struct target_ops message_target = {
	"messages for ib_cm's ids", message_open, message_invent, message_run, NULL,
};

/* Our requests go where nobody answers, so that the only messages are the program's. */
static void invent_call(struct step *step, enum bare_op op, unsigned int slot, unsigned int link)
{
	struct bare_call call = {
		.slot = slot, .dlid = ABSENT_LID, .qp_type = UCM_QPT_RC, .timeout = 20,
		.lifetime = 17, .retries = 1, .alternate_sl = link ? 0 : roll(2),
	};

	if (op == BARE_REJ)
		call.value = 28;
	if (op == BARE_NOTIFY)
		call.value = roll(2) ? EVENT_COMM_EST : EVENT_PATH_MIG;
	if (op == BARE_QP_ATTR)
		call.value = roll(4);
	if (op == BARE_VERDICT)
		call.value = roll(2) ? ENOMEM : EPERM;
	*step = (struct step){
		.target = TARGET_CALL, .op = op, .variant = link, .in = sizeof(call),
	};
	memcpy(step->data, &call, sizeof(call));
}

static void call_invent(struct step *step)
{
	invent_call(step, roll(BARE_VERDICT + 1), roll(2), roll(2) * VARIANT_ROCE);
}

static bool call_run(const struct step *step)
{
	unsigned int link = !!(step->variant & VARIANT_ROCE);
	struct bare_call call = { .op = BARE_ATTACH };

	if (files[link] < 0) {
		files[link] = must(open("/dev/hawser_bare", O_RDWR));
		memcpy(call.dgid, devices[link], sizeof(call.dgid));
		must(ioctl(files[link], BARE_IOCTL, &call));
	}

	memcpy(&call, step->data, sizeof(call));
	memcpy(call.dgid, &senders[link].gid, sizeof(call.dgid));
	call.op = step->op % (BARE_VERDICT + 1);
	call.wait_ms = child_is_due && call.slot == 1 ? 200 : 0;
	child_is_due = false;
	if (call.op == BARE_REQ || call.op == BARE_REP)
		call.qpn = ++last_qp;
	return ioctl(files[link], BARE_IOCTL, &call) >= 0;
}

/* This is the last to tidy, so the ids of every other target have gone. */
static void call_tidy(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (files[i] >= 0)
			close(files[i]);
		files[i] = -1;
	}
	follow_moves();
	nr_ids = 0;
	remote_qps += NEARBY;
}

const struct target_ops call_target = { "calls of ib_cm", NULL, call_invent, call_run, call_tidy };

#define BY_CALL(from, op)	{ from, true, BARE_##op }
#define BY_MESSAGE(from, kind)	{ from, false, kind }
#define NEW			NR_STATES

/* A way into each state: from which other, and by which call or message. */
static const struct {
	enum state from;
	bool by_call;
	unsigned int op;
} ways[NR_STATES] = {
	[IDLE]		= BY_CALL(REQ_RCVD, REJ),
	[LISTEN]	= BY_CALL(NEW, LISTEN),
	[REQ_SENT]	= BY_CALL(NEW, REQ),
	[REQ_RCVD]	= BY_MESSAGE(LISTEN, REQ),
	[MRA_REQ_SENT]	= BY_CALL(REQ_RCVD, MRA),
	[MRA_REQ_RCVD]	= BY_MESSAGE(REQ_SENT, MRA),
	[REP_SENT]	= BY_CALL(REQ_RCVD, REP),
	[REP_RCVD]	= BY_MESSAGE(REQ_SENT, REP),
	[MRA_REP_SENT]	= BY_CALL(REP_RCVD, MRA),
	[MRA_REP_RCVD]	= BY_MESSAGE(REP_SENT, MRA),
	[ESTABLISHED]	= BY_CALL(REP_RCVD, RTU),
	[DREQ_SENT]	= BY_CALL(ESTABLISHED, DREQ),
	[DREQ_RCVD]	= BY_MESSAGE(ESTABLISHED, DREQ),
	[TIMEWAIT]	= BY_CALL(DREQ_RCVD, DREP),
	[SIDR_REQ_SENT]	= BY_CALL(NEW, SIDR_REQ),
	[SIDR_REQ_RCVD]	= BY_MESSAGE(LISTEN, SIDR_REQ),
};

/* Returns the slot of the id that these steps bring into @state. */
static unsigned int invent_way(struct program *program, enum state state, unsigned int link)
{
	unsigned int slot;
	struct step *step;

	if (state == NEW) {
		invent_call(&program->steps[program->count++], BARE_CREATE, 0, link);
		return 0;
	}

	slot = invent_way(program, ways[state].from, link);
	step = &program->steps[program->count++];
	if (ways[state].by_call) {
		invent_call(step, ways[state].op, slot, link);
		return slot;
	}
	invent_message(step, ways[state].op, link);
	if (ways[state].op == MRA)
		step->data[8] = (state == MRA_REP_RCVD) << 6;
	return slot || ways[state].from == LISTEN;
}

/* An id in some state, and then messages and calls for it. */
void invent_exchange(struct program *program)
{
	unsigned int link = roll(2) * VARIANT_ROCE;
	unsigned int slot = invent_way(program, roll(NR_STATES), link);

	for (int more = 1 + roll(5); more; more--) {
		struct step *step = &program->steps[program->count++];

		if (roll(3))
			invent_message(step, roll(NR_KINDS), link);
		else
			invent_call(step, roll(BARE_VERDICT + 1), slot, link);
	}
}

/* The first programs bring each kind of message to each state. False once they have. */
bool invent_sweep(struct program *program)
{
	static unsigned int cell, tries;
	unsigned int link = roll(2) * VARIANT_ROCE;

	for (; cell < NR_KINDS * NR_STATES; cell++, tries = 0) {
		if (met[cell % NR_KINDS][cell / NR_KINDS] || tries++ == SWEEP_TRIES)
			continue;
		memset(program, 0, sizeof(*program));
		invent_way(program, cell / NR_KINDS, link);
		/* Most leave the state as it is; the next program takes up the rest. */
		for (unsigned int kind = cell % NR_KINDS; kind < NR_KINDS; kind++)
			invent_message(&program->steps[program->count++], kind, link);
		return true;
	}
	return false;
}

void judge_messages(void)
{
	unsigned int missed = 0, idle = 0;

	for (int kind = 0; kind < NR_KINDS; kind++) {
		for (int state = 0; state < NR_STATES; state++)
			if (!met[kind][state] && ++missed)
				printf("# no %s met %s\n", kind_names[kind], state_names[state]);
		/* These two change no state. */
		if (kind != LAP && kind != APR && !moved[kind] && ++idle)
			printf("# no %s moved an id\n", kind_names[kind]);
	}
	expect("each kind of message has met an id in each state", 0, missed);
	expect("each kind that can move an id has got past the lookup", 0, idle);
}
