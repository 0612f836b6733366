// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The device of the local address, and the verbs objects that both halves need on it. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "selftest.h"

#define CQ_SIZE		256
#define QUEUE_DEPTH	4

void address_parse(const char *word, uint16_t port, union address *address)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int status = getaddrinfo(word, NULL, &hints, &found);

	if (status)
		errx(EXIT_USAGE, "\"%s\" is not an address: %s", word, gai_strerror(status));
	*address = (union address){};
	memcpy(address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	*address = address_with_port(address, port);
}

/* Both families have the port in the same place. */
union address address_with_port(const union address *address, uint16_t port)
{
	union address copy = *address;

	copy.in.sin_port = htons(port);
	return copy;
}

/* The id that finds the device is kept, because librdmacm closes a device with its last id. */
void adapter_open(struct adapter *adapter, const union address *local)
{
	int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	adapter->local = address_with_port(local, 0);
	if (!channel)
		err(EXIT_SYSTEM, "no RDMA device, or no /dev/infiniband/rdma_cm");
	if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(id, &adapter->local.sa))
		err(EXIT_SYSTEM, "the local address is not that of an RDMA device");
	if (!id->verbs)
		errx(EXIT_USAGE, "the local address must be that of one RDMA device");

	adapter->verbs = id->verbs;
	adapter->port = id->port_num;
	adapter->buffer = calloc(2, BUFFER_SIZE);
	adapter->pd = ibv_alloc_pd(id->verbs);
	adapter->cq = ibv_create_cq(id->verbs, CQ_SIZE, NULL, NULL, 0);
	if (!adapter->buffer || !adapter->pd || !adapter->cq)
		err(EXIT_SYSTEM, "cannot use %s", id->verbs->device->name);
	adapter->mr = ibv_reg_mr(adapter->pd, adapter->buffer, 2 * BUFFER_SIZE, access);
	if (!adapter->mr)
		err(EXIT_SYSTEM, "cannot register %d kB of memory; see \"ulimit -l\"",
		    2 * BUFFER_SIZE / 1024);
}

bool adapter_is_iwarp(const struct adapter *adapter)
{
	return adapter->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
}

/* Returns -1 and sets errno if it fails. */
int adapter_create_qp(const struct adapter *adapter, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = adapter->cq, .recv_cq = adapter->cq, .qp_type = id->qp_type,
		.cap = { .max_send_wr = QUEUE_DEPTH, .max_recv_wr = QUEUE_DEPTH,
			 .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};

	if (id->verbs == adapter->verbs)
		return rdma_create_qp(id, adapter->pd, &attr);
	errno = EXDEV;
	return -1;
}

void adapter_destroy_id(struct rdma_cm_id *id)
{
	if (id->qp)
		rdma_destroy_qp(id);
	rdma_destroy_id(id);
}
