// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commands that move data, on software devices only: nothing is mapped for DMA. */
#include <linux/delay.h>

#include "ibtest.h"

#define IBTEST_RC_BYTES		5000	/* more than one packet */
#define IBTEST_UD_BYTES		500
#define IBTEST_BUFFER		SZ_8K
#define IBTEST_POLL_MS		20000

static u32 ibtest_bytes(const struct ibtest_slot *slot)
{
	return slot->id->qp_type == IB_QPT_UD ? IBTEST_UD_BYTES : IBTEST_RC_BYTES;
}

static u8 ibtest_pattern(u32 seed, u32 offset)
{
	return seed + offset % 251;
}

static int ibtest_post_recv(struct ibtest_slot *slot)
{
	struct ib_sge sge = {
		.addr = (uintptr_t)slot->buffer,
		.length = IBTEST_BUFFER,
		.lkey = slot->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(slot->id->qp, &wr, NULL);
}

/* Returns the completion's status, which is not negative, or an errno. */
static int ibtest_poll(struct ib_cq *cq, struct ib_wc *wc, u32 ms)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(ms);

	while (ib_poll_cq(cq, 1, wc) < 1) {
		if (time_after_eq(jiffies, deadline))
			return -ETIMEDOUT;
		usleep_range(2000, 4000);
	}
	return wc->status;
}

void ibtest_destroy_qp(struct ibtest_slot *slot)
{
	if (slot->mlid)
		ib_detach_mcast(slot->id->qp, &slot->mgid, slot->mlid);
	if (slot->id->qp)
		rdma_destroy_qp(slot->id);
	if (!IS_ERR_OR_NULL(slot->send_cq))
		ib_free_cq(slot->send_cq);
	if (!IS_ERR_OR_NULL(slot->recv_cq))
		ib_free_cq(slot->recv_cq);
	if (!IS_ERR_OR_NULL(slot->pd))
		ib_dealloc_pd(slot->pd);
	kfree(slot->buffer);
	slot->mlid = 0;
	slot->send_cq = NULL;
	slot->recv_cq = NULL;
	slot->pd = NULL;
	slot->buffer = NULL;
}

/* [SEND_QUEUE_SIZE] */
static int ibtest_qp(struct ibtest_call *call)
{
	struct ibtest_slot *slot = call->slot;
	struct ib_device *device = slot->id->device;
	struct ib_qp_init_attr attr = {
		.cap = { .max_send_wr = call->number[0] ?: 2, .max_send_sge = 1,
			 .max_recv_wr = 2, .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = slot->id->qp_type,
	};

	if (!device || slot->buffer || !ib_uses_virt_dma(device))
		return -EBADSLT;
	/* The first half receives and the second sends. */
	slot->buffer = kzalloc(2 * IBTEST_BUFFER, GFP_KERNEL);
	if (!slot->buffer)
		return -ENOMEM;
	slot->pd = ib_alloc_pd(device, 0);
	slot->send_cq = ib_alloc_cq(device, NULL, 4, 0, IB_POLL_DIRECT);
	slot->recv_cq = ib_alloc_cq(device, NULL, 4, 0, IB_POLL_DIRECT);
	attr.send_cq = slot->send_cq;
	attr.recv_cq = slot->recv_cq;
	return PTR_ERR_OR_ZERO(slot->pd) ?: PTR_ERR_OR_ZERO(slot->send_cq) ?:
	       PTR_ERR_OR_ZERO(slot->recv_cq) ?:
	       rdma_create_qp(slot->id, slot->pd, &attr) ?: ibtest_post_recv(slot);
}

/* Attaches the QP to the group of the last event. */
static int ibtest_attach(struct ibtest_call *call)
{
	struct ibtest_slot *slot = call->slot;
	const struct rdma_ah_attr *group = &slot->last.cm.param.ud.ah_attr;
	int err;

	if (slot->mlid)
		return -EBADSLT;
	slot->mgid = group->grh.dgid;
	err = ib_attach_mcast(slot->id->qp, &slot->mgid, rdma_ah_get_dlid(group));
	if (!err)
		slot->mlid = rdma_ah_get_dlid(group);
	return err;
}

/* SEED [QKEY]: a datagram goes where the last event said. */
static int ibtest_send(struct ibtest_call *call)
{
	struct ibtest_slot *slot = call->slot;
	struct rdma_ud_param *ud = &slot->last.cm.param.ud;
	u8 *data = slot->buffer + IBTEST_BUFFER;
	struct ib_sge sge = {
		.addr = (uintptr_t)data,
		.length = ibtest_bytes(slot),
		.lkey = slot->pd->local_dma_lkey,
	};
	struct ib_ud_wr wr = {
		.wr = { .sg_list = &sge, .num_sge = 1, .opcode = IB_WR_SEND },
	};
	struct ib_wc wc;
	int err;
	u32 n;

	for (n = 0; n < sge.length; n++)
		data[n] = ibtest_pattern(call->number[0], n);

	if (slot->id->qp_type == IB_QPT_UD) {
		/* The event's reference lasted only as long as its handler. */
		ud->ah_attr.grh.sgid_attr = NULL;
		wr.ah = rdma_create_ah(slot->pd, &ud->ah_attr, RDMA_CREATE_AH_SLEEPABLE);
		if (IS_ERR(wr.ah))
			return PTR_ERR(wr.ah);
		wr.remote_qpn = ud->qp_num;
		wr.remote_qkey = call->number[1] ?: ud->qkey;
	}
	err = ib_post_send(slot->id->qp, &wr.wr, NULL) ?:
	      ibtest_poll(slot->send_cq, &wc, IBTEST_POLL_MS);
	if (wr.ah)
		rdma_destroy_ah(wr.ah, RDMA_DESTROY_AH_SLEEPABLE);
	return err;
}

/* SEED [MILLISECONDS] */
static int ibtest_recv(struct ibtest_call *call)
{
	struct ibtest_slot *slot = call->slot;
	u32 start = slot->id->qp_type == IB_QPT_UD ? sizeof(struct ib_grh) : 0;
	struct ib_wc wc;
	int err;
	u32 n;

	err = ibtest_poll(slot->recv_cq, &wc,
			  *call->word[1] ? call->number[1] : IBTEST_POLL_MS);
	if (err)
		return err;
	if (wc.byte_len != start + ibtest_bytes(slot))
		return -EMSGSIZE;
	for (n = 0; n < ibtest_bytes(slot); n++)
		if (slot->buffer[start + n] != ibtest_pattern(call->number[0], n))
			return -EBADMSG;
	return ibtest_post_recv(slot);
}

static int ibtest_move(struct ib_qp *qp, struct ib_qp_attr *attr,
		       enum ib_qp_state state, int mask)
{
	attr->qp_state = state;
	return ib_modify_qp(qp, attr, IB_QP_STATE | mask);
}

/*
 * ATTRIBUTE: connects an RC QP anew as it was, but with that attribute wrong
 * and with a short timeout. This tests the adapter, not the manager.
 */
static int ibtest_spoil(struct ibtest_call *call)
{
	struct ib_qp *qp = call->slot->id->qp;
	const char *what = call->word[0];
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int err;

	err = ib_query_qp(qp, &attr, ~0, &init);
	if (err)
		return err;
	attr.timeout = 1;
	attr.sq_psn ^= !strcmp(what, "sq_psn");
	attr.rq_psn ^= !strcmp(what, "rq_psn");
	attr.dest_qp_num ^= !strcmp(what, "qpn");
	attr.pkey_index ^= !strcmp(what, "pkey");
	attr.path_mtu -= !strcmp(what, "mtu");
	attr.ah_attr.ib.dlid += !strcmp(what, "lid");

	err = ibtest_move(qp, &attr, IB_QPS_RESET, 0) ?:
	      ibtest_move(qp, &attr, IB_QPS_INIT,
			  IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS) ?:
	      ibtest_post_recv(call->slot);
	if (err || !strcmp(what, "state"))
		return err;
	return ibtest_move(qp, &attr, IB_QPS_RTR,
			   IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			   IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER) ?:
	       ibtest_move(qp, &attr, IB_QPS_RTS,
			   IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			   IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC);
}

const struct ibtest_command ibtest_data_commands[] = {
	{ "attach", ibtest_attach, NEEDS_QP },
	{ "qp", ibtest_qp, NEEDS_ID },
	{ "recv", ibtest_recv, NEEDS_QP },
	{ "send", ibtest_send, NEEDS_QP },
	{ "spoil", ibtest_spoil, NEEDS_QP },
	{}
};
