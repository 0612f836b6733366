// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The samples' queue pair, buffers and connection lifetimes. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nsproxy.h>

#include "sample_channel.h"

#define SAMPLE_TIMEOUT	msecs_to_jiffies(SAMPLE_TIMEOUT_MS)

static int post_receive(struct sample_channel *ch)
{
	struct ib_recv_wr wr = {
		.wr_cqe = &ch->in.cqe,
		.sg_list = &ch->in.sge,
		.num_sge = 1,
	};

	ib_dma_sync_single_for_device(ch->id->device, ch->in.sge.addr,
				      SAMPLE_MESSAGE_SIZE, DMA_BIDIRECTIONAL);
	return ib_post_recv(ch->id->qp, &wr, NULL);
}

static int post_send(struct sample_channel *ch, u32 len)
{
	struct ib_send_wr wr = {
		.wr_cqe = &ch->out.cqe,
		.sg_list = &ch->out.sge,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
	};

	ch->out.sge.length = len;
	ib_dma_sync_single_for_device(ch->id->device, ch->out.sge.addr, len,
				      DMA_BIDIRECTIONAL);
	return ib_post_send(ch->id->qp, &wr, NULL);
}

static void on_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct sample_channel *ch = cq->cq_context;

	ib_dma_sync_single_for_cpu(cq->device, ch->out.sge.addr,
				   SAMPLE_MESSAGE_SIZE, DMA_BIDIRECTIONAL);
	if (!ch->server)
		complete(&ch->sent);
}

/* A server sends each message back; the client waits for that before the next. */
static void on_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct sample_channel *ch = cq->cq_context;

	ib_dma_sync_single_for_cpu(cq->device, ch->in.sge.addr,
				   SAMPLE_MESSAGE_SIZE, DMA_BIDIRECTIONAL);
	if (!ch->server) {
		ch->received_len = wc->status == IB_WC_SUCCESS ? wc->byte_len : 0;
		complete(&ch->received);
	} else if (wc->status == IB_WC_SUCCESS) {
		memcpy(ch->out.data, ch->in.data, wc->byte_len);
		if (post_receive(ch) || post_send(ch, wc->byte_len))
			pr_warn_ratelimited("could not answer a message\n");
	}
}

static int map_buffer(struct ib_pd *pd, struct sample_buffer *buffer)
{
	void *data = kzalloc(SAMPLE_MESSAGE_SIZE, GFP_KERNEL);

	if (!data)
		return -ENOMEM;
	buffer->sge.addr = ib_dma_map_single(pd->device, data, SAMPLE_MESSAGE_SIZE,
					     DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(pd->device, buffer->sge.addr)) {
		kfree(data);
		return -ENOMEM;
	}
	buffer->data = data;
	buffer->sge.length = SAMPLE_MESSAGE_SIZE;
	buffer->sge.lkey = pd->local_dma_lkey;
	return 0;
}

static void unmap_buffer(struct ib_pd *pd, struct sample_buffer *buffer)
{
	if (buffer->data)
		ib_dma_unmap_single(pd->device, buffer->sge.addr,
				    SAMPLE_MESSAGE_SIZE, DMA_BIDIRECTIONAL);
	kfree(buffer->data);
}

/* Needs the id's device. Destroying the channel undoes it, also after a failure. */
int sample_channel_create_qp(struct sample_channel *ch)
{
	/* One request each way, one not yet polled, and one for the drain. */
	struct ib_qp_init_attr attr = {
		.cap = { .max_send_wr = 3, .max_send_sge = 1,
			 .max_recv_wr = 3, .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = IB_QPT_RC,
	};

	ch->pd = ib_alloc_pd(ch->id->device, 0);
	if (IS_ERR(ch->pd))
		return PTR_ERR(ch->pd);
	ch->cq = ib_alloc_cq_any(ch->id->device, ch, 6, IB_POLL_WORKQUEUE);
	if (IS_ERR(ch->cq))
		return PTR_ERR(ch->cq);

	attr.send_cq = ch->cq;
	attr.recv_cq = ch->cq;
	ch->in.cqe.done = on_received;
	ch->out.cqe.done = on_sent;
	return map_buffer(ch->pd, &ch->in) ?: map_buffer(ch->pd, &ch->out) ?:
	       rdma_create_qp(ch->id, ch->pd, &attr) ?: post_receive(ch);
}
EXPORT_SYMBOL_GPL(sample_channel_create_qp);

static void destroy_qp(struct sample_channel *ch)
{
	if (ch->id->qp) {
		/* Twice: a handler that was running may have posted again. */
		ib_drain_qp(ch->id->qp);
		ib_drain_qp(ch->id->qp);
		rdma_destroy_qp(ch->id);
	}
	if (!IS_ERR_OR_NULL(ch->cq))
		ib_free_cq(ch->cq);
	if (!IS_ERR_OR_NULL(ch->pd)) {
		unmap_buffer(ch->pd, &ch->in);
		unmap_buffer(ch->pd, &ch->out);
		ib_dealloc_pd(ch->pd);
	}
}

/* The id goes last, since it keeps the device; it waits for its own handler. */
void sample_channel_destroy(struct sample_channel *ch)
{
	if (ch->id->qp)
		rdma_disconnect(ch->id);
	destroy_qp(ch);
	rdma_destroy_id(ch->id);
	kfree(ch);
}
EXPORT_SYMBOL_GPL(sample_channel_destroy);

/* Takes an IPv4 or IPv6 address, the latter with or without brackets. */
int sample_parse_address(const char *text, u16 port, struct sockaddr_storage *addr)
{
	char host[INET6_ADDRSTRLEN + IFNAMSIZ], service[6];

	text += strspn(text, " [");
	snprintf(host, sizeof(host), "%.*s", (int)strcspn(text, " ]\n"), text);
	snprintf(service, sizeof(service), "%u", port);
	memset(addr, 0, sizeof(*addr));
	if (*host && !inet_pton_with_scope(current->nsproxy->net_ns, AF_UNSPEC,
					   host, service, addr))
		return 0;
	pr_err("'%s' is not an IP address\n", host);
	return -EINVAL;
}
EXPORT_SYMBOL_GPL(sample_parse_address);

struct sample_channel *sample_client_create(rdma_cm_event_handler handler,
					    enum rdma_ucm_port_space ps)
{
	struct sample_channel *ch = kzalloc(sizeof(*ch), GFP_KERNEL);
	struct rdma_cm_id *id;

	if (!ch)
		return ERR_PTR(-ENOMEM);
	init_waitqueue_head(&ch->wait);
	INIT_KFIFO(ch->events);
	init_completion(&ch->sent);
	init_completion(&ch->received);

	id = rdma_create_id(current->nsproxy->net_ns, handler, ch, ps, IB_QPT_RC);
	if (IS_ERR(id)) {
		kfree(ch);
		return ERR_CAST(id);
	}
	ch->id = id;
	return ch;
}
EXPORT_SYMBOL_GPL(sample_client_create);

/* Hands an event to the client's thread. An id's handlers run one at a time. */
int sample_client_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct sample_channel *ch = id->context;
	int result = event->status < 0 ? event->status : event->event;

	if (event->event == RDMA_CM_EVENT_REJECTED) {
		pr_err("rejected: %s\n", rdma_reject_msg(id, event->status));
		result = -ECONNREFUSED;
	}
	kfifo_put(&ch->events, result);
	wake_up(&ch->wait);
	return 0;
}
EXPORT_SYMBOL_GPL(sample_client_event);

int sample_client_expect(struct sample_channel *ch, enum rdma_cm_event_type type)
{
	int result = -ETIMEDOUT;

	wait_event_timeout(ch->wait, kfifo_get(&ch->events, &result), SAMPLE_TIMEOUT);
	if (result == type)
		return 0;
	return result < 0 ? result : -ECONNABORTED;
}
EXPORT_SYMBOL_GPL(sample_client_expect);

/* Sends ch->out.data, and checks that the same comes back. */
int sample_client_echo(struct sample_channel *ch)
{
	int err = post_send(ch, SAMPLE_MESSAGE_SIZE);

	if (err)
		return err;
	if (!wait_for_completion_timeout(&ch->sent, SAMPLE_TIMEOUT) ||
	    !wait_for_completion_timeout(&ch->received, SAMPLE_TIMEOUT))
		return -ETIMEDOUT;
	if (ch->received_len != SAMPLE_MESSAGE_SIZE ||
	    memcmp(ch->in.data, ch->out.data, SAMPLE_MESSAGE_SIZE))
		return -EIO;
	return post_receive(ch);
}
EXPORT_SYMBOL_GPL(sample_client_echo);

/* A handler cannot destroy its own id and know when that is over; work can. */
static void reap(struct work_struct *work)
{
	sample_channel_destroy(container_of(work, struct sample_channel, reap));
}

static void end_connection(struct sample_channel *ch)
{
	lockdep_assert_held(&ch->server->lock);
	if (!list_empty(&ch->node)) {
		list_del_init(&ch->node);
		queue_work(ch->server->reaper, &ch->reap);
	}
}

/*
 * For CONNECT_REQUEST, whose id is new and has the listener's context. If the
 * handler returns an error, the manager rejects the request and frees the id.
 */
int sample_server_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	struct sample_channel *ch = kzalloc(sizeof(*ch), GFP_KERNEL);
	int err;

	if (!ch)
		return -ENOMEM;
	ch->id = id;
	ch->server = id->context;
	INIT_WORK(&ch->reap, reap);
	id->context = ch;

	err = sample_channel_create_qp(ch) ?: rdma_accept(id, param);
	if (err) {
		destroy_qp(ch);
		kfree(ch);
		return err;
	}
	mutex_lock(&ch->server->lock);
	list_add(&ch->node, &ch->server->channels);
	mutex_unlock(&ch->server->lock);
	return 0;
}
EXPORT_SYMBOL_GPL(sample_server_accept);

/* For the other events. A wildcard listener gets none itself. */
int sample_server_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct sample_channel *ch = id->context;

	if (event->event != RDMA_CM_EVENT_ESTABLISHED) {
		mutex_lock(&ch->server->lock);
		end_connection(ch);
		mutex_unlock(&ch->server->lock);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(sample_server_event);

/* Listens on every device, for IPv4 and IPv6, in the caller's namespace. */
int sample_server_start(struct sample_server *server,
			rdma_cm_event_handler handler,
			enum rdma_ucm_port_space ps, u16 port)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	int err;

	mutex_init(&server->lock);
	INIT_LIST_HEAD(&server->channels);
	server->reaper = alloc_workqueue("sample_reaper", WQ_UNBOUND, 0);
	if (!server->reaper)
		return -ENOMEM;

	server->listener = rdma_create_id(current->nsproxy->net_ns, handler,
					  server, ps, IB_QPT_RC);
	if (IS_ERR(server->listener)) {
		destroy_workqueue(server->reaper);
		return PTR_ERR(server->listener);
	}
	err = rdma_set_afonly(server->listener, 0) ?:
	      rdma_bind_addr(server->listener, (struct sockaddr *)&any) ?:
	      rdma_listen(server->listener, 16);
	if (err)
		sample_server_stop(server);
	return err;
}
EXPORT_SYMBOL_GPL(sample_server_start);

void sample_server_stop(struct sample_server *server)
{
	struct sample_channel *ch, *next;

	/* After this no request is being handled, so the list only shrinks. */
	rdma_destroy_id(server->listener);

	mutex_lock(&server->lock);
	list_for_each_entry_safe(ch, next, &server->channels, node)
		end_connection(ch);
	mutex_unlock(&server->lock);
	destroy_workqueue(server->reaper);
}
EXPORT_SYMBOL_GPL(sample_server_stop);

MODULE_DESCRIPTION("Common part of the RDMA connection manager's samples");
MODULE_LICENSE("Dual BSD/GPL");
