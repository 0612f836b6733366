// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * torture_heckler SEED: in torture-races, sends messages of every kind to ids that have
 * just moved, or moved long ago, as if from their peers. The packets take the same
 * ways as all others, so they too are lost, delayed and repeated. It runs until killed.
 */
#include <unistd.h>

#include "forge.h"

#define REMEMBERED	32
/* Most connections are left alone, or the round would get nowhere. */
#define MOVES_PER_HECKLE 6
/* The programs' TCP port in rabble.c. */
#define SERVICE_ID	(RDMA_PS_TCP << 16 | 7410)

static struct sender senders[] = {
	{ .from = "vhca0", .to = "vhca1" },
	{ .from = "vhca1", .to = "vhca0" },
	{ .from = "10.77.0.1", .to = "10.77.0.2", .interface = "near" },
	{ .from = "10.77.0.2", .to = "10.77.0.1", .interface = "far" },
};

/* A move does not say on which device it was. */
static void heckle(const struct move *id)
{
	static unsigned int turn;
	enum kind kind = turn++ % NR_KINDS;
	__u8 body[BODY_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(senders); i++) {
		forge_body(body, kind, &senders[i], SERVICE_ID, random());
		forge_ids(body, kind, id->remote_id ?: random(), id->local_id);
		forge_send(&senders[i], kind, body, QUIRK_NONE);
	}
}

int main(int argc, char **argv)
{
	struct move moves[REMEMBERED] = {};
	unsigned int count = 0;

	if (argc != 2)
		errx(2, "usage: torture_heckler SEED");
	srandom(strtoul(argv[1], NULL, 0));
	moves_open();
	for (size_t i = 0; i < ARRAY_SIZE(senders); i++)
		sender_open(&senders[i]);

	for (unsigned int ticks = 0;; ticks++) {
		while (next_move(&moves[count % REMEMBERED])) {
			if (random() % MOVES_PER_HECKLE == 0)
				heckle(&moves[count % REMEMBERED]);
			count++;
		}
		if (ticks % 8 == 0)
			heckle(&moves[random() % REMEMBERED]);
		usleep(50000);
	}
}
