/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A virtual InfiniBand adapter for tests: two devices of one port each, cabled
 * back to back in memory.
 *
 * vhca_lock guards every changing field below, on both devices, so a packet
 * goes from one queue to another in a single step. Consumers are never called
 * under it: their handlers run from vhca_wq.
 */
#ifndef VHCA_H
#define VHCA_H

#include <linux/sizes.h>
#include <linux/xarray.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#include "../compat.h"

#define VHCA_PORT	1
#define VHCA_GUIDS	8	/* one GUIDInfo block */
#define VHCA_PKEYS	32	/* one P_KeyTable block */
#define VHCA_MTU	IB_MTU_2048
#define VHCA_MAX_MSG	SZ_64K
#define VHCA_MAX_QP	SZ_64K
#define VHCA_MAX_WR	SZ_4K
#define VHCA_MAX_CQE	SZ_128K
#define VHCA_MAX_SGE	4
#define VHCA_RD_ATOMIC	16
#define VHCA_LKEY	0x100
#define VHCA_LID_PERMISSIVE 0xffff

extern spinlock_t vhca_lock;
extern struct workqueue_struct *vhca_wq;

struct vhca_dev {
	struct ib_device ib;
	struct vhca_dev *peer;
	struct xarray qps;		/* by number */
	struct xa_limit qpn_range;
	u32 next_qpn;
	struct list_head attachments;	/* of QPs to multicast groups */

	/* The port, as the subnet manager has set it. */
	enum ib_port_state state;
	enum ib_mtu mtu;
	__be64 gid_prefix;
	__be64 guids[VHCA_GUIDS];
	u16 pkeys[VHCA_PKEYS];
	u32 capabilities;
	u16 lid;
	u16 sm_lid;
	u8 sm_sl;
	u8 subnet_timeout;
	u16 pkey_violations;
	u16 qkey_violations;
};

struct vhca_pd {
	struct ib_pd ib;
};

struct vhca_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

struct vhca_cq {
	struct ib_cq ib;
	struct ib_wc *ring;
	unsigned int head;
	unsigned int count;
	enum ib_cq_notify_flags armed;
	struct work_struct notify;
};

struct vhca_recv {
	u64 wr_id;
	int num_sge;
	struct ib_sge sge[VHCA_MAX_SGE];
};

struct vhca_qp {
	struct ib_qp ib;
	struct ib_qp_attr attr;
	bool signal_all;

	struct vhca_recv *recvs;
	unsigned int recv_head;
	unsigned int recv_count;

	/* RC only. */
	struct list_head sends;		/* not yet acknowledged */
	unsigned int send_count;
	u8 retries;
	u8 rnr_retries;
	bool heard_peer;
	struct delayed_work resend;
	struct work_struct established;
};

/* A whole message, and the work request that it came from. */
struct vhca_packet {
	struct list_head node;
	struct vhca_dev *from;
	unsigned long due;		/* while delayed */
	u64 wr_id;
	int send_flags;

	u16 slid;
	u16 dlid;
	u8 sl;
	bool has_grh;
	bool has_imm;
	struct ib_grh grh;
	u16 pkey;
	u32 src_qpn;
	u32 dest_qpn;
	u32 qkey;
	__be32 imm;
	u32 len;
	u8 data[] __aligned(8);
};

#define to_vhca_dev(p)	container_of(p, struct vhca_dev, ib)
#define to_vhca_ah(p)	container_of(p, struct vhca_ah, ib)
#define to_vhca_cq(p)	container_of(p, struct vhca_cq, ib)
#define to_vhca_qp(p)	container_of(p, struct vhca_qp, ib)

/* cq.c */
extern const struct ib_device_ops vhca_cq_ops;
void vhca_cq_push(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited);
void vhca_cq_forget(struct ib_cq *ibcq, const struct ib_qp *qp);

/* faults.c */
void vhca_faults_init(void);
void vhca_faults_exit(void);
bool vhca_faults_flush(const struct vhca_packet *packet);
void vhca_faults_carry(struct vhca_packet *packet);

/* qp.c */
extern const struct ib_device_ops vhca_qp_ops;
void vhca_qp_fail(struct vhca_qp *qp);
void vhca_qp_complete_send(struct vhca_qp *qp, u64 wr_id, int send_flags,
			   enum ib_wc_status status);

/* rc.c */
void vhca_rc_init(struct vhca_qp *qp);
int vhca_rc_send(struct vhca_qp *qp, const struct ib_send_wr *wr);
void vhca_rc_flush(struct vhca_qp *qp);

/* sma.c */
extern const struct ib_device_ops vhca_sma_ops;

/* ud.c */
extern const struct ib_device_ops vhca_ud_ops;
int vhca_ud_send(struct vhca_qp *qp, const struct ib_send_wr *wr);
void vhca_ud_carry(const struct vhca_packet *packet);

/* wire.c */
union ib_gid vhca_wire_gid(const struct vhca_dev *dev, unsigned int index);
struct vhca_packet *vhca_wire_build(struct vhca_qp *qp,
				    const struct ib_send_wr *wr,
				    const struct rdma_ah_attr *path,
				    u32 max_len);
struct vhca_qp *vhca_wire_route(const struct vhca_packet *packet);
int vhca_wire_admit(struct vhca_qp *qp, const struct vhca_packet *packet);
enum ib_wc_status vhca_wire_receive(struct vhca_qp *qp,
				    const struct vhca_packet *packet,
				    u16 pkey_index);

#endif
