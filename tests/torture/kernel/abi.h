/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Each write to /dev/hawser_torture starts one kernel id, in the writer's namespace. */
#ifndef TORTURE_ABI_H
#define TORTURE_ABI_H

#include <linux/socket.h>
#include <linux/types.h>

enum torture_role {
	TORTURE_SERVER,
	TORTURE_CLIENT,
	/* A server and a client that do nothing odd, while no new worker can be had. */
	TORTURE_PAIR_UNDER_PRESSURE,
};

struct torture_job {
	struct __kernel_sockaddr_storage address;
	__u32 role;
	__u32 seed;
	__u32 datagram;
	__u32 unused;
};

#endif
