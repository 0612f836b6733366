/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the samples share: a connection with one message in flight. */
#ifndef SAMPLE_CHANNEL_H
#define SAMPLE_CHANNEL_H

#include <linux/kfifo.h>
#include <rdma/rdma_cm.h>

#define SAMPLE_MESSAGE_SIZE	4096
#define SAMPLE_TIMEOUT_MS	30000

struct sample_buffer {
	void *data;
	struct ib_sge sge;
	struct ib_cqe cqe;
};

struct sample_channel {
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct sample_buffer in, out;

	/* A client's thread waits for these. */
	wait_queue_head_t wait;
	DECLARE_KFIFO(events, int, 8);	/* the event, or an errno */
	struct completion sent, received;
	u32 received_len;

	/* A server's connection is on its list until somebody ends it. */
	struct sample_server *server;
	struct list_head node;
	struct work_struct reap;
};

struct sample_server {
	struct rdma_cm_id *listener;
	struct workqueue_struct *reaper;
	struct mutex lock;		/* guards channels */
	struct list_head channels;
};

struct sample_channel *sample_client_create(rdma_cm_event_handler handler,
					    enum rdma_ucm_port_space ps);
int sample_client_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
int sample_client_expect(struct sample_channel *ch, enum rdma_cm_event_type type);
int sample_client_echo(struct sample_channel *ch);

int sample_server_start(struct sample_server *server,
			rdma_cm_event_handler handler,
			enum rdma_ucm_port_space ps, u16 port);
int sample_server_accept(struct rdma_cm_id *id, struct rdma_conn_param *param);
int sample_server_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void sample_server_stop(struct sample_server *server);

int sample_channel_create_qp(struct sample_channel *ch);
void sample_channel_destroy(struct sample_channel *ch);
int sample_parse_address(const char *text, u16 port, struct sockaddr_storage *addr);

#endif
