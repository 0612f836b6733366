/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/* Hawser's options, the same for kernel consumers and for programs. */
#ifndef _UAPI_RDMA_HAWSER_OPTION_H
#define _UAPI_RDMA_HAWSER_OPTION_H

#include <linux/socket.h>
#include <linux/types.h>

/* What HAWSER_OPT_API reads. It grows whenever something is added. */
#define HAWSER_API 2

/* Levels of RDMA_USER_CM_CMD_SET_OPTION. The stock module answers ENOSYS. */
#define HAWSER_LEVEL_SET	0x48570000	/* reads a __u32 at optval */
#define HAWSER_LEVEL_GET	0x48570001	/* writes a __u32 there */
#define HAWSER_LEVEL_QUERY	0x48570002	/* see enum hawser_query */

/*
 * Every option is a __u32, and reads as the value in force. The errors are:
 *
 * ENOPROTOOPT	no such option, or it cannot be set
 * EINVAL	the value is out of range, or the id's QP type has no use for it
 * EALREADY	it is too late to set it
 * EOPNOTSUPP	the id's transport has no such thing
 * ENODATA	there is no value yet
 * ENODEV	there is no such interface
 */
enum hawser_option {
	HAWSER_OPT_API,			/* read only */
	HAWSER_OPT_TOS,			/* 0 to 255 */
	HAWSER_OPT_REUSEADDR,		/* 0 or 1 */
	HAWSER_OPT_AFONLY,		/* 0 or 1 */
	HAWSER_OPT_ACK_TIMEOUT,		/* 0 to 31 */
	HAWSER_OPT_MIN_RNR_TIMER,	/* 0 to 31 */
	HAWSER_OPT_SOURCE_PORT,		/* to bind in place of port 0 */
	HAWSER_OPT_WIRE_PORT,		/* RoCE v2: UDP, 49152 to 65535; iWARP: TCP, read only */
	HAWSER_OPT_SERVICE_LEVEL,	/* 0 to 15 */
	HAWSER_OPT_PACKET_LIFETIME,	/* 0 to 30: 4.096 us shifted left by this */
	HAWSER_OPT_RESPONSE_TIMEOUT_MS,	/* 1 to 65536, rounded up to a power of two */
	HAWSER_OPT_RETRIES,		/* 0 to 15 */
	HAWSER_OPT_BACKLOG,		/* unanswered requests; 0 pauses the listener */
	HAWSER_OPT_REUSEPORT,		/* 0 or 1 */
	HAWSER_OPT_INTERFACE,		/* index of an interface or a VRF; 0 for none */
	HAWSER_OPT_MTU,			/* read only: of the path, in bytes */
	HAWSER_OPT_MAX_CONNECT_DATA,	/* read only: bytes of private data */
	HAWSER_OPT_MAX_ACCEPT_DATA,	/* read only */
	HAWSER_OPT_MAX_REJECT_DATA,	/* read only */
	HAWSER_OPT_PENDING,		/* read only: requests that count against the backlog */
	HAWSER_OPT_REASON,		/* read only: the last enum hawser_reason */
	HAWSER_OPT_KEEPALIVE_MS,	/* between probes of an idle peer; 0 for none */
	HAWSER_OPT_KEEPALIVE_PROBES,	/* for how many of those it may be silent; at least 1 */
	HAWSER_NR_OPTIONS
};

#define HAWSER_BACKLOG_UNLIMITED 0xffffffffU

/* A keepalive interval that is shorter than the least, but not 0, is rounded up. */
#define HAWSER_KEEPALIVE_MIN_MS		100
#define HAWSER_KEEPALIVE_MAX_MS		3600000
#define HAWSER_KEEPALIVE_MAX_PROBES	127

/* Answers that are more than a number. optlen is the size of the structure. */
enum hawser_query {
	HAWSER_QUERY_SOURCE,		/* struct hawser_source */
	HAWSER_QUERY_PATH,		/* struct ib_path_rec_data: the primary path */
};

/**
 * struct hawser_source - how an unbound id would reach a destination
 * @dst: the question, an IPv4 or IPv6 address
 * @src: the source address, with port 0
 * @ifindex: the interface, or 0 if there is none
 * @ibdev_index: the RDMA device
 * @port_num: its port
 * @reserved: must be zero
 */
struct hawser_source {
	struct __kernel_sockaddr_storage dst;
	struct __kernel_sockaddr_storage src;
	__u32 ifindex;
	__u32 ibdev_index;
	__u32 port_num;
	__u32 reserved[5];
};

#endif /* _UAPI_RDMA_HAWSER_OPTION_H */
