/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * The generic netlink family by which Hawser's ib_cm shows its messages. They
 * hold every user's private data, so it exists only in the initial network
 * namespace, and needs CAP_NET_ADMIN there.
 */
#ifndef _UAPI_RDMA_HAWSER_MAD_H
#define _UAPI_RDMA_HAWSER_MAD_H

#define HAWSER_MAD_GENL_NAME	"hawser_mad"
#define HAWSER_MAD_GENL_VERSION	1
#define HAWSER_MAD_GENL_GROUP	"messages"

#define HAWSER_MAD_SIZE		256

enum hawser_mad_command {
	HAWSER_MAD_CMD_UNSPEC,

	/* Give it after joining the group. Notifications come until that has no member. */
	HAWSER_MAD_CMD_START,

	/* Notification only. A message that is received and then dropped gives two. */
	HAWSER_MAD_CMD_MESSAGE,
};

enum hawser_mad_fate {
	HAWSER_MAD_SENT,
	HAWSER_MAD_RECEIVED,
	HAWSER_MAD_DROPPED,
};

enum hawser_mad_attr {
	HAWSER_MAD_A_UNSPEC,
	HAWSER_MAD_A_PAD,
	HAWSER_MAD_A_SEQUENCE,		/* u32: a gap is the number of notifications lost */
	HAWSER_MAD_A_TIME_NS,		/* u64: since 1970, in UTC */
	HAWSER_MAD_A_FATE,		/* u32: enum hawser_mad_fate */
	HAWSER_MAD_A_DROP,		/* string: the counter in cm_drops */
	HAWSER_MAD_A_DEVICE,		/* string */
	HAWSER_MAD_A_DEVICE_PORT,	/* u32 */
	HAWSER_MAD_A_ROCE,		/* flag */
	HAWSER_MAD_A_LOCAL_GID,		/* 16 bytes; not in a drop, nor without a GRH */
	HAWSER_MAD_A_PEER_GID,		/* 16 bytes; zero if it is not known */
	HAWSER_MAD_A_PEER_LID,		/* u32 */
	HAWSER_MAD_A_DATA,		/* HAWSER_MAD_SIZE bytes, as on the wire */

	__HAWSER_MAD_A_COUNT,
	HAWSER_MAD_A_MAX = __HAWSER_MAD_A_COUNT - 1
};

#endif /* _UAPI_RDMA_HAWSER_MAD_H */
