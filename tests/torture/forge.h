/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Messages for the ids of our own ib_cm, sent past every connection manager of the guest. */
#ifndef FORGE_H
#define FORGE_H

#include <stdbool.h>

#include "../ucma/common.h"

#define MAD_SIZE	256
#define MAD_HEADER	24
#define BODY_SIZE	(MAD_SIZE - MAD_HEADER)

/* In the order of their attribute IDs. */
enum kind { REQ, MRA, REJ, REP, RTU, DREQ, DREP, SIDR_REQ, SIDR_REP, LAP, APR, NR_KINDS };

enum state {
	IDLE, LISTEN, REQ_SENT, REQ_RCVD, MRA_REQ_SENT, MRA_REQ_RCVD, REP_SENT, REP_RCVD,
	MRA_REP_SENT, MRA_REP_RCVD, ESTABLISHED, DREQ_SENT, DREQ_RCVD, TIMEWAIT, SIDR_REQ_SENT,
	SIDR_REQ_RCVD, NR_STATES
};

extern const char *const kind_names[NR_KINDS], *const state_names[NR_STATES];

/* An id has changed its state. */
struct move {
	__u32 local_id;
	__u32 remote_id;
	enum state state;
};

/* How a packet differs from one that a connection manager would send. */
enum quirk {
	QUIRK_NONE,
	QUIRK_STRANGER,		/* another source; on InfiniBand, a GRH */
	QUIRK_SOURCE_QP,	/* on InfiniBand, the second partition */
	QUIRK_SHORT,		/* on RoCE only */
};

/*
 * On InfiniBand @from and @to are devices. On RoCE they are IPv4 addresses, and the
 * packets are put on @interface.
 */
struct sender {
	const char *from, *to, *interface;
	int fd;
	__u32 agent;
	__u16 lid, peer_lid;
	struct in6_addr gid, peer_gid;
};

void moves_open(void);
/* Does not wait. */
bool next_move(struct move *move);

void sender_open(struct sender *sender);
/* A valid body but for its communication IDs. @qpn is the sender's, or in a DREQ the receiver's. */
void forge_body(__u8 *body, enum kind kind, const struct sender *sender, __u64 service_id,
		__u32 qpn);
void forge_ids(__u8 *body, unsigned int kind, __u32 sender_id, __u32 receiver_id);
/* Where a kind of message has a QP number, or 0. */
unsigned int qpn_offset(unsigned int kind);
/* @kind may be one that does not exist. False if the device has gone. */
bool forge_send(const struct sender *sender, unsigned int kind, const __u8 *body,
		enum quirk quirk);

#endif
