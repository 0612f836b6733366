// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checks that a user program cannot use the SDP port space:
 *
 *	sdp-from-user GID PEER_GID
 *
 * Each attempt by service ID is also made in the IB port space, where the same
 * steps must succeed.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "ucm.h"

#define PS_SDP		0x0001
#define PORT		7000
#define TIMEOUT_MS	30000
#define FULL_MASK	(~0ULL)

static const char *gid, *peer_gid;
static int failures;

static void report(bool good, const char *what, int result)
{
	printf("%sok - %s (%s)\n", good ? "" : "not ", what, strerror(-result));
	failures += !good;
}

static union ucm_addr ib_address(const char *text, __u64 ps, __u16 port, __u64 mask)
{
	union ucm_addr addr = { .ib = {
		.family = AF_IB,
		.pkey = htons(0xffff),
		.sid = htobe64(ps << 16 | port),
		.sid_mask = htobe64(mask),
	} };

	if (inet_pton(AF_INET6, text, &addr.ib.gid) != 1)
		errx(2, "%s is not a GID", text);
	return addr;
}

static struct ucm_id new_id(__u16 ps)
{
	struct ucm_id id;

	if (ucm_create(ucm_open(), ps, UCM_QPT_RC, 1, &id))
		errx(1, "cannot create an id");
	return id;
}

static int await(struct ucm_id id, unsigned int type)
{
	struct rdma_ucm_event_resp event;

	if (ucm_get_event(id.fd, &event, TIMEOUT_MS))
		errx(1, "no event instead of %s", ucm_event_name(type));
	return event.event == type ? 0 : (int)event.status ?: -EPROTO;
}

/* Returns the port space that the id listens in. */
static int listen_in(__u16 id_ps, __u16 sid_ps, __u64 mask)
{
	union ucm_addr addr = ib_address(gid, sid_ps, PORT + 1, mask);
	struct rdma_ucm_query_addr_resp bound;
	struct ucm_id id = new_id(id_ps);
	int result;

	result = ucm_bind(id, &addr) ?: ucm_listen(id, 1) ?:
		 ucm_query(id, RDMA_USER_CM_QUERY_ADDR, &bound, sizeof(bound));
	ucm_destroy(id, NULL);
	if (result)
		return result;
	addr.storage = bound.src_addr;
	return be64toh(addr.ib.sid) >> 16;
}

/* Returns 0 if a request, with a well-formed Hello, has left. */
static int connect_in(__u16 id_ps, __u16 sid_ps, __u64 mask)
{
	struct rdma_ucm_conn_param param = {
		.qp_num = 0x900000,
		.private_data = { [16] = 0x22, [17] = 0x40 },
		.private_data_len = 64,
	};
	union ucm_addr src = ib_address(gid, 0, 0, 0);
	union ucm_addr dst = ib_address(peer_gid, sid_ps, PORT, mask);
	struct ucm_id id = new_id(id_ps);
	int result;

	result = ucm_resolve_addr(id, &src, &dst, TIMEOUT_MS) ?:
		 await(id, UCM_ADDR_RESOLVED) ?:
		 ucm_resolve_route(id, TIMEOUT_MS) ?:
		 await(id, UCM_ROUTE_RESOLVED) ?: ucm_connect(id, &param, NULL);
	ucm_destroy(id, NULL);
	return result;
}

int main(int argc, char **argv)
{
	struct ucm_id id;
	int result;

	if (argc != 3)
		errx(2, "usage: GID PEER_GID");
	gid = argv[1];
	peer_gid = argv[2];

	result = ucm_create(ucm_open(), PS_SDP, UCM_QPT_RC, 1, &id);
	report(result == -EINVAL, "a user cannot create an SDP id", result);

	result = listen_in(RDMA_PS_IB, RDMA_PS_IB, FULL_MASK);
	report(result == RDMA_PS_IB, "a user listens on an IB service ID",
	       result < 0 ? result : 0);
	result = listen_in(RDMA_PS_IB, PS_SDP, FULL_MASK);
	report(result < 0, "a user cannot listen on an SDP service ID", result);
	result = listen_in(RDMA_PS_IB, PS_SDP, 0x1ffff);
	report(result == RDMA_PS_IB, "a mask that fits SDP too selects IB",
	       result < 0 ? result : 0);

	result = connect_in(RDMA_PS_IB, RDMA_PS_IB, FULL_MASK);
	report(!result, "a user sends a request to an IB service ID", result);
	result = connect_in(RDMA_PS_IB, PS_SDP, FULL_MASK);
	report(result < 0, "a user cannot connect to an SDP service ID", result);
	result = connect_in(RDMA_PS_IB, PS_SDP, 0);
	report(result < 0, "nor with an empty mask", result);
	result = connect_in(RDMA_PS_TCP, PS_SDP, FULL_MASK);
	report(result < 0, "nor from a TCP id", result);
	return !!failures;
}
