// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Echoes one message for each of COUNT clients, and exits:
 *
 *	group_server 0.0.0.0 7471 100
 *
 * Start several and they share the port. When one exits, the requests that it
 * has not read go to the others. Without Hawser only the first gets the port.
 */
#include "sample.h"

#define BACKLOG 16

static void serve(struct rdma_cm_id *id)
{
	struct ibv_mr *mr = create_qp(id);
	void *message = mr->addr;

	must(rdma_accept(id, NULL));
	printf("client from port %u\n", ntohs(rdma_get_dst_port(id)));
	receive_message(id);
	send_message(id, mr, message);

	rdma_dereg_mr(mr);
	free(message);
	rdma_destroy_ep(id);
}

int main(int argc, char **argv)
{
	struct rdma_cm_id *listener, *id;
	int count = argc == 4 ? atoi(argv[3]) : 0;

	if (count < 1)
		errx(2, "usage: group_server ADDRESS PORT COUNT");
	setlinebuf(stdout);

	must(rdma_create_id(NULL, &listener, NULL, RDMA_PS_TCP));
	if (hawser_api(listener) > 0) {
		must(hawser_set_option(listener, HAWSER_OPT_REUSEPORT, 1));
		must(hawser_set_option(listener, HAWSER_OPT_BACKLOG, BACKLOG));
	}
	must(rdma_bind_addr(listener, parse_address(argv[1], argv[2])->ai_addr));
	must(rdma_listen(listener, BACKLOG));
	puts("listening");

	while (count--) {
		must(rdma_get_request(listener, &id));
		serve(id);
	}
	return 0;
}
