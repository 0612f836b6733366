// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* New programs, and changes to old ones. */
#include <endian.h>

#include "fuzz.h"

unsigned int roll(unsigned int sides)
{
	return random() % sides;
}

__u32 some_number(void)
{
	static const __u32 edges[] = {
		15, 16, 28, 31, 32, 35, 56, 57, 92, 93, 127, 128, 136, 148, 149, 196, 197, 216, 255,
		256, 49152, 65535, 65536, 0xffffff, 0x1000000, 0x7fffffff, 0x80000000, 0xffffffff,
	};

	return roll(2) ? roll(roll(2) ? 3 : 12) : edges[roll(ARRAY_SIZE(edges))];
}

union ucm_addr some_address(void)
{
	static const char * const hosts[] = {
		"10.88.0.1", "10.88.0.1", "10.88.0.2", "10.88.1.1", "fd88::1", "fd88::2",
		"10.77.0.1", "10.77.0.1", "fd77::1", "10.77.0.9", "10.77.1.1", "fd77:1::1",
		"0.0.0.0", "::", "127.0.0.1", "::1", "::ffff:10.77.0.1", "fe80::1", "fe80::1%net0",
		"fe80::1%net1", "10.90.0.1", "10.91.0.1", "203.0.113.1", "239.1.1.1", "ff0e::1",
		"255.255.255.255",
	};
	static const char * const gids[] = {
		"fe80::248:5700:0:1", "fe80::248:5700:0:2", "::", "::1", "ff12:a01b::1",
	};
	static const __u64 spaces[] = { 0, 1, RDMA_PS_IPOIB, RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB };
	unsigned int port = roll(8) ? FIRST_PORT + roll(NR_PORTS + 2) : 0;
	union ucm_addr addr = {};

	if (roll(6))
		return ucm_ip(hosts[roll(ARRAY_SIZE(hosts))], port);
	addr.ib = (struct ucm_sockaddr_ib){
		.family = AF_IB,
		.pkey = htobe16(roll(4) ? 0xffff : 0x8001),
		.gid = ucm_ip(gids[roll(ARRAY_SIZE(gids))], 0).in6.sin6_addr,
		.sid = htobe64(spaces[roll(ARRAY_SIZE(spaces))] << 16 | port),
		.sid_mask = roll(2) ? UINT64_MAX : 0,
	};
	return addr;
}

static void invent_step(struct step *step, enum target target)
{
	*step = (struct step){ .target = target };
	targets[target]->invent(step);
}

void invent_program(struct program *program)
{
	enum target target = roll(2) ? TARGET_COMMAND : roll(nr_targets);

	memset(program, 0, sizeof(*program));
	if (target >= TARGET_MESSAGE) {
		invent_exchange(program);
		return;
	}
	if (target == TARGET_COMMAND) {
		invent_conversation(program);
		/* So the messages meet rdma_cm's ids too. */
		if (nr_targets > TARGET_MESSAGE && !roll(3))
			target = TARGET_MESSAGE;
	}
	for (int more = 1 + roll(3); more && program->count < MAX_STEPS; more--)
		invent_step(&program->steps[program->count++], target);
}

static void mutate_step(struct step *step)
{
	unsigned int at = roll((step->in < STEP_DATA ? step->in : STEP_DATA - sizeof(__u32)) ?: 1);
	__u32 number = some_number();

	switch (roll(12)) {
	case 0:
		step->in = (roll(2) ? step->in + roll(17) - 8 : number) % STEP_DATA;
		break;
	case 1:
		step->out = roll(2) ? step->out + roll(17) - 8 : number;
		break;
	case 2:
		step->op = number;
		break;
	case 3:
		step->variant = roll(256);
		break;
	case 4 ... 6:
		memcpy(&step->data[at & ~3], &number, sizeof(number));
		break;
	case 7 ... 8:
		step->data[at] ^= 1 << roll(8);
		break;
	case 9:
		step->data[at] = number;
		break;
	default:
		for (unsigned int end = at + 1 + roll(16); at < end && at < STEP_DATA; at++)
			step->data[at] = roll(256);
	}

	/* A link-local prefix has to stay. */
	for (at = 0; at < STEP_DATA; at++)
		if (step->data[at] == SLAB_POISON ||
		    (step->data[at] == STACK_POISON &&
		     (at + 1 == STEP_DATA || step->data[at + 1] != 0x80)))
			step->data[at]--;
}

static struct step *make_room(struct program *program, unsigned int at)
{
	struct step *step = &program->steps[at];

	if (program->count < MAX_STEPS)
		memmove(step + 1, step, (program->count++ - at) * sizeof(*step));
	return step;
}

void mutate_program(struct program *program, const struct program *other)
{
	for (int changes = 1 + roll(4); changes; changes--) {
		unsigned int at = roll(program->count);
		struct step *step = &program->steps[at];

		switch (roll(10)) {
		case 0:
			if (program->count > 1)
				memmove(step, step + 1, (--program->count - at) * sizeof(*step));
			break;
		case 1:
			*make_room(program, at) = other->steps[roll(other->count)];
			break;
		case 2 ... 3:
			invent_step(make_room(program, at),
				    roll(4) ? step->target : roll(nr_targets));
			break;
		default:
			mutate_step(step);
		}
	}
}
