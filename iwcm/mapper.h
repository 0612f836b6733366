/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel's side of iwpmd, the port mapper daemon. Initial namespace only. */
#ifndef IWCM_MAPPER_H
#define IWCM_MAPPER_H

#include <linux/kref.h>
#include <rdma/iw_cm.h>
#include <rdma/iw_portmap.h>

#include <hawser/sockaddr.h>

#define IWCM_MAPPER_LIBRARY "iWarpPortMapperUser"

/* Where iwpmd's netlink socket is, and the protocol version agreed with it. */
struct iwcm_daemon {
	u32 portid;
	u16 version;
};

/**
 * struct iwcm_mapping - a local address that the daemon has mapped for an id
 * @ref: held by the id, and by a replay while it sends this mapping
 * @index: the mapping's place in the table of live mappings
 * @flags: IWPM_FLAGS_NO_PORT_MAP if the provider holds the port itself
 * @local: the address as the client knows it
 * @mapped: the address on the wire
 */
struct iwcm_mapping {
	struct kref ref;
	u32 index;
	u32 flags;
	union saddr local;
	union saddr mapped;
};

/**
 * struct iwcm_answer - a reply from the daemon, already checked
 * @seq: the sequence number of the request that it answers
 * @op: the kind of message
 * @error: an IWPM_*_ERR code, or 0
 * @daemon: the sender, in a good reply to a greeting; otherwise NULL
 * @local: the mapped local address, or NULL
 * @remote: the mapped remote address, or NULL
 */
struct iwcm_answer {
	u32 seq;
	u8 op;
	u16 error;
	const struct iwcm_daemon *daemon;
	const union saddr *local;
	const union saddr *remote;
};

/* mapper.c */
bool iwcm_mapper_is_running(void);
struct iwcm_mapping *iwcm_mapper_map(struct iw_cm_id *id, bool listen, long timeout);
void iwcm_mapper_put(struct iwcm_mapping *mapping);
void iwcm_mapper_heard(u32 seq);
u32 iwcm_mapper_last_seq(void);
void iwcm_mapper_answer(const struct iwcm_answer *answer);
void iwcm_mapper_restarted(const struct iwcm_daemon *daemon);
void iwcm_mapper_exit(void);

/* mapper_netlink.c */
bool iwcm_send_has_listener(void);
int iwcm_send_greet(u32 seq, const struct ib_device *device);
int iwcm_send_map(const struct iwcm_daemon *daemon, u32 seq,
		  const struct iwcm_mapping *mapping, const union saddr *remote);
void iwcm_send_unmap(const struct iwcm_daemon *daemon, const struct iwcm_mapping *mapping);
int iwcm_send_replay(const struct iwcm_daemon *daemon, const struct iwcm_mapping *mapping);
void iwcm_send_replay_done(const struct iwcm_daemon *daemon, u32 count);
int iwcm_send_hello(const struct iwcm_daemon *daemon);
void iwcm_receive_init(void);
void iwcm_receive_exit(void);

/* mapper_peers.c */
int iwcm_peers_add(const union saddr *listener, const union saddr *mapped,
		   const union saddr *real);
void iwcm_peers_take(const union saddr *listener, union saddr *addr);
int iwcm_peers_init(void);
void iwcm_peers_exit(void);

#endif /* IWCM_MAPPER_H */
