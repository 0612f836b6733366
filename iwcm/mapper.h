/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's side of iwpmd, the port mapper daemon. Initial namespace only. */
#ifndef IWCM_MAPPER_H
#define IWCM_MAPPER_H

#include <linux/kref.h>
#include <rdma/iw_cm.h>
#include <rdma/iw_portmap.h>

#include <hawser/sockaddr.h>

#define IWCM_MAPPER_LIBRARY "iWarpPortMapperUser"

struct iwcm_daemon {
	u32 portid;
	u16 version;
};

/* An address that the daemon has mapped for us. */
struct iwcm_mapping {
	struct kref ref;
	u32 index;
	u32 flags;
	union saddr local;
	union saddr mapped;
};

/* A reply, already checked. The pointers that it has no use for are NULL. */
struct iwcm_answer {
	u32 seq;
	u8 op;
	u16 error;
	const struct iwcm_daemon *daemon;
	const union saddr *local;
	const union saddr *remote;
};

/* mapper.c */
struct iwcm_mapping *iwcm_mapper_map(struct iw_cm_id *id, bool listen);
void iwcm_mapper_put(struct iwcm_mapping *mapping);
void iwcm_mapper_heard(u32 seq);
u32 iwcm_mapper_last_seq(void);
void iwcm_mapper_answer(const struct iwcm_answer *answer);
void iwcm_mapper_restarted(const struct iwcm_daemon *daemon);
void iwcm_mapper_exit(void);

/* mapper_send.c */
bool iwcm_send_has_listener(void);
int iwcm_send_greet(u32 seq, const struct ib_device *device);
int iwcm_send_map(const struct iwcm_daemon *daemon, u32 seq,
		  const struct iwcm_mapping *mapping,
		  const union saddr *remote);
void iwcm_send_unmap(const struct iwcm_daemon *daemon, const struct iwcm_mapping *mapping);
int iwcm_send_replay(const struct iwcm_daemon *daemon, const struct iwcm_mapping *mapping);
void iwcm_send_replay_done(const struct iwcm_daemon *daemon, u32 count);
int iwcm_send_hello(const struct iwcm_daemon *daemon);

/* mapper_receive.c */
void iwcm_receive_init(void);
void iwcm_receive_exit(void);

/* mapper_peers.c */
int iwcm_peers_add(const union saddr *listener,
		   const union saddr *mapped,
		   const union saddr *real);
void iwcm_peers_take(const union saddr *listener, union saddr *addr);
int iwcm_peers_init(void);
void iwcm_peers_exit(void);

#endif
