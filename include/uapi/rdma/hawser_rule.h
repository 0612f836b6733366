/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * A rule, as it travels in HAWSER_A_RULE_SPEC of <rdma/hawser_netlink.h>.
 * Documentation/rules.rst says what the rules mean.
 */
#ifndef _UAPI_RDMA_HAWSER_RULE_H
#define _UAPI_RDMA_HAWSER_RULE_H

#include <linux/types.h>

/* The most rules in a network namespace of the host, and in one of a user namespace. */
#define HAWSER_RULES_MAX		16384
#define HAWSER_RULES_MAX_CONTAINER	1024

#define HAWSER_RULE_PORTS_MAX		16

/* The longest names, with the NUL. */
#define HAWSER_RULE_IFNAME_SIZE		16
#define HAWSER_RULE_DEVICE_SIZE		64
#define HAWSER_RULE_OWNER_SIZE		56
#define HAWSER_RULE_CGROUP_SIZE		256

/* A rule that is added with no preference gets the next multiple of the step. */
#define HAWSER_RULE_PREF_FIRST		100
#define HAWSER_RULE_PREF_STEP		10

enum hawser_direction {
	HAWSER_IN = 1,
	HAWSER_OUT = 2,
};

enum hawser_verdict {
	HAWSER_VERDICT_NONE,
	HAWSER_VERDICT_ALLOW,
	HAWSER_VERDICT_DENY,
	HAWSER_VERDICT_LIMIT,
};

/**
 * struct hawser_prefix - a range of addresses
 * @address: IPv6, a GID, or IPv4 mapped into ::ffff:0:0/96; the bits beyond @len are zero
 * @len: 0 to 128, so 96 more than the length of an IPv4 prefix
 */
struct hawser_prefix {
	__u8 address[16];
	__u32 len;
};

/* Both ends of a range belong to it. */
struct hawser_range {
	__u32 first;
	__u32 last;
};

enum hawser_rule_attr {
	HAWSER_RULE_A_UNSPEC,
	HAWSER_RULE_A_DIRECTION,	/* u32: enum hawser_direction; required */
	HAWSER_RULE_A_FROM,		/* struct hawser_prefix: the side that connects */
	HAWSER_RULE_A_TO,		/* struct hawser_prefix: the side that listens */
	HAWSER_RULE_A_PORTS,		/* array of struct hawser_range, within 1 to 65535 */
	HAWSER_RULE_A_IFNAME,		/* string: an interface or a VRF */
	HAWSER_RULE_A_DEVICE,		/* string */
	HAWSER_RULE_A_DEVICE_PORT,	/* u32 */
	HAWSER_RULE_A_UIDS,		/* struct hawser_range, in the namespace's user namespace */
	HAWSER_RULE_A_CGROUP,		/* string: "/a/b", in the sender's cgroup namespace */
	HAWSER_RULE_A_OWNER,		/* string */
	HAWSER_RULE_A_VERDICT,		/* u32: enum hawser_verdict */
	HAWSER_RULE_A_LIMIT,		/* u32: only with HAWSER_VERDICT_LIMIT */
	HAWSER_RULE_A_PER_PEER,		/* flag: likewise */
	HAWSER_RULE_A_LOG,		/* flag */
	HAWSER_RULE_A_SETTINGS,		/* nest of u32, whose types are enum hawser_setting */
	HAWSER_RULE_A_FORCE,		/* flag: the settings override a program's own */

	__HAWSER_RULE_A_COUNT,
	HAWSER_RULE_A_MAX = __HAWSER_RULE_A_COUNT - 1
};

/* The value of HAWSER_SETTING_WIRE_PORTS. */
#define HAWSER_WIRE_PORTS(first, last)	((__u32)(last) << 16 | (first))
#define HAWSER_WIRE_PORT_FIRST(value)	((value) & 0xffff)
#define HAWSER_WIRE_PORT_LAST(value)	((value) >> 16)
#define HAWSER_WIRE_PORT_MIN		49152

/* The value of HAWSER_SETTING_SOURCE_PORT. It lies above the port numbers. */
#define HAWSER_SOURCE_PORT_STABLE	0x10000

/* The times that InfiniBand's codes for the RNR timer stand for, in microseconds. */
#define HAWSER_RNR_TIMES_US {							\
	655360, 10, 20, 30, 40, 60, 80, 120, 160, 240, 320, 480, 640, 960,	\
	1280, 1920, 2560, 3840, 5120, 7680, 10240, 15360, 20480, 30720, 40960,	\
	61440, 81920, 122880, 163840, 245760, 327680, 491520 }

/*
 * Each setting, with its least and greatest value and the directions that it
 * applies to. The numbers are for ever: add only at the end. A value means what
 * it does for the option in <rdma/hawser_option.h>, unless a comment says more.
 */
#define HAWSER_SETTINGS(S)							\
	S(TOS, 0, 255, HAWSER_IN | HAWSER_OUT)					\
	S(SERVICE_LEVEL, 0, 15, HAWSER_IN | HAWSER_OUT)				\
	/* In bytes, a power of two. It can only lower the path's MTU. */	\
	S(MTU, 256, 4096, HAWSER_OUT)						\
	S(SOURCE_PORT, HAWSER_SOURCE_PORT_STABLE, HAWSER_SOURCE_PORT_STABLE, HAWSER_OUT) \
	/* Connections take the ports of the range in turn. */			\
	S(WIRE_PORTS, 0, 0xffffffff, HAWSER_OUT)				\
	S(RESPONSE_TIMEOUT_MS, 1, 65536, HAWSER_OUT)				\
	S(RETRIES, 0, 15, HAWSER_OUT)						\
	S(PACKET_LIFETIME, 0, 30, HAWSER_OUT)					\
	S(ACK_TIMEOUT, 0, 31, HAWSER_IN | HAWSER_OUT)				\
	/* It is rounded up to one of HAWSER_RNR_TIMES_US. */			\
	S(RNR_TIMER_US, 1, 655360, HAWSER_IN | HAWSER_OUT)			\
	S(BACKLOG, 0, 0x7fffffff, HAWSER_IN)					\
	S(KEEPALIVE_MS, 0, 3600000, HAWSER_IN | HAWSER_OUT)			\
	S(KEEPALIVE_PROBES, 1, 127, HAWSER_IN | HAWSER_OUT)

#define HAWSER_SETTING_ENUMERATOR(id, min, max, directions) HAWSER_SETTING_##id,

enum hawser_setting {
	HAWSER_SETTING_UNSPEC,
	HAWSER_SETTINGS(HAWSER_SETTING_ENUMERATOR)
	HAWSER_NR_SETTINGS
};

#endif /* _UAPI_RDMA_HAWSER_RULE_H */
