/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What Hawser's ib_cm.ko offers beyond <rdma/ib_cm.h>.
 *
 * rdma_cm.ko runs on the distribution's ib_cm too, so it cannot link against
 * any of this. It asks for the one symbol below when it is loaded.
 */
#ifndef HAWSER_IB_CM_H
#define HAWSER_IB_CM_H

#include <rdma/ib_cm.h>

/*
 * Changes with each release that changes this file. IPoIB or SRP can keep an old
 * ib_cm.ko loaded under a new rdma_cm.ko, which then does without its extensions.
 */
#define HAWSER_IB_CM_ABI 1

/**
 * struct hawser_unheard - a REQ or SIDR_REQ that was rejected for want of a listener
 * @device: the device that received it
 * @port: the RDMA port
 * @gid: the GID entry that it was sent to; NULL without a GRH
 * @sender: the sender's GID; zero for a SIDR_REQ without a GRH
 * @service_id: what it asked for
 * @pkey: the P_Key that its body names
 * @private_data: at least IB_CM_REQ_PRIVATE_DATA_SIZE bytes
 */
struct hawser_unheard {
	struct ib_device *device;
	u32 port;
	const struct ib_gid_attr *gid;
	union ib_gid sender;
	u64 service_id;
	u16 pkey;
	const u8 *private_data;
};

typedef void hawser_unheard_fn(const struct hawser_unheard *request);

/* Events beyond enum ib_cm_event_type, which only an id with keepalive gets. They have no data. */
enum hawser_ib_cm_event {
	HAWSER_IB_CM_PEER_UNREACHABLE = 0x80,
	HAWSER_IB_CM_PEER_RESTARTED,
};

/**
 * struct hawser_ib_cm - the extensions; each has kernel-doc where it is defined
 * @abi: HAWSER_IB_CM_ABI
 * @request_sender: ibcm_request_sender()
 * @observe_unheard: ibcm_unheard_observe()
 * @keep_alive: ibcm_keep_alive()
 * @ping: ibcm_ping()
 */
struct hawser_ib_cm {
	u32 abi;
	const union ib_gid *(*request_sender)(struct ib_cm_id *cm_id);
	void (*observe_unheard)(hawser_unheard_fn *observer);
	int (*keep_alive)(struct ib_cm_id *cm_id, u32 interval_ms, u8 probes);
	int (*ping)(struct ib_device *ib, struct sa_path_rec *rec, const struct ib_gid_attr *sgid,
		    u32 timeout_ms, u64 *rtt_ns);
};

extern const struct hawser_ib_cm hawser_ib_cm;

#endif /* HAWSER_IB_CM_H */
