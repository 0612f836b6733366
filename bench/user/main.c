// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* bench_load LOAD [WORD...]: run one load in a guest, and print what was measured. */
#include <string.h>
#include <sys/mman.h>

#include "load.h"

static const struct {
	const char *name;
	int words;
	void (*run)(char **words);
} loads[] = {
	{ "floor", 0, load_floor },
	{ "connect-ib_cm", 0, load_connect_ib_cm },
	{ "connect-kernel", 0, load_connect_kernel },
	{ "connect-user", 0, load_connect_user },
	{ "resolve-kernel", 0, load_resolve_kernel },
	{ "resolve-user", 0, load_resolve_user },
	{ "close", 1, load_close },
	{ "cancel", 1, load_cancel },
	{ "bind", 1, load_bind },
	{ "listen", 1, load_listen },
	{ "sleepers", 0, load_sleepers },
	{ "live", 1, load_live },
	{ "dead", 1, load_dead },
	{ "tcp", 1, load_tcp },
	{ "group", 1, load_group },
	{ "holders", 1, load_holders },
	{ "nvme", 3, load_nvme },
	{ "memory", 1, load_memory },
	{ "keepalive", 2, load_keepalive },
	{ "deaf", 1, load_deaf },
	{ "silent", 1, load_silent },
	{ "silent-cost", 1, load_silent_cost },
	{ "storm", 4, load_storm },
	{ "backlog", 3, load_backlog },
	{}
};

int main(int argc, char **argv)
{
	/* A page that came from the host during a window would make the clock leap. */
	must(!mlockall(MCL_CURRENT));

	for (int i = 0; argc > 1 && loads[i].name; i++) {
		if (!strcmp(argv[1], loads[i].name) && argc - 2 >= loads[i].words) {
			loads[i].run(argv + 2);
			return 0;
		}
	}
	errx(2, "usage: bench_load LOAD [WORD...]");
}
