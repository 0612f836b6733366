/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * /dev/hawser_bare: a consumer of ib_cm, without rdma_cm, that a program steers. A
 * file has some slots for ids on one device, and a listener's requests take the first
 * that is free. The one ioctl returns what the call does. torture_bare.py has a copy.
 */
#ifndef TORTURE_BARE_ABI_H
#define TORTURE_BARE_ABI_H

#include <linux/types.h>

#define BARE_IOCTL	0x4857
#define BARE_SLOTS	40
#define BARE_SERVICES	0x48570000
/* A fault of the adapter hits the peers whose GIDs end in this byte or a higher one. */
#define BARE_SICK_HOSTS	200

/* The comments say what an op takes as its value. */
enum bare_op {
	/* These act on a slot. */
	BARE_CREATE,
	BARE_DESTROY,
	BARE_LISTEN,		/* the service, counted from BARE_SERVICES */
	BARE_REQ,		/* likewise */
	BARE_SIDR_REQ,		/* likewise */
	BARE_REP,
	BARE_RTU,
	BARE_MRA,
	BARE_REJ,		/* the reason */
	BARE_DREQ,
	BARE_DREP,
	BARE_SIDR_REP,		/* the status */
	BARE_NOTIFY,		/* an enum ib_event_type */
	BARE_QP_ATTR,		/* an enum ib_qp_state; returns the mask */
	BARE_STATE,		/* returns an enum ib_cm_state */
	BARE_LOCAL_ID,		/* returns it in @qpn */

	BARE_VERDICT,		/* the errno with which every handler fails from now on, or 0 */
	BARE_STALL,		/* whether the handlers of requests sleep */
	BARE_ATTACH,		/* comes first; @dgid is the device's name */
	BARE_FAULT,		/* an enum bare_fault */
	BARE_COUNT,		/* an enum bare_count, which it returns */
	BARE_BALLAST,		/* how much there is to be; @slot is an enum bare_ballast */
};

/* What the file's device does until the file is closed. Only rxe can play these. */
enum bare_fault {
	BARE_HEALTHY,
	BARE_HANDLES_WAIT,
	BARE_HANDLES_FAIL,
	BARE_SENDS_WAIT,
	BARE_SENDS_FAIL,
};

enum bare_count {
	BARE_REQUESTS,		/* that have entered the file's handlers */
	BARE_LAPS,		/* likewise */
	BARE_LAST_ERROR,	/* the status of the latest _ERROR event */
	BARE_HANDLES,		/* made for sick hosts since the first BARE_FAULT */
	BARE_LAST_MAC,		/* the last byte of the next hop of the latest of those */
	BARE_WAITING,		/* handles or sends that a fault holds up */
	BARE_MOST_HANDLERS,	/* how many work items this kernel's queues run at once */
};

/* Added to a count of Hawser's ib_cm, so that a few real objects reach its limit. */
enum bare_ballast {
	BARE_PEERS,
	BARE_PARKED,
	BARE_LINGERING_DREQ,
	BARE_LINGERING_REQ,
	BARE_BALLASTS
};

struct bare_call {
	__u8 dgid[16];
	__u32 op;
	__u32 slot;
	__u32 value;
	__u32 qpn;
	__u16 dlid;
	__u16 wait_ms;		/* for a request to take the slot */
	__u8 qp_type;
	__u8 timeout;		/* of both sides, as an exponent */
	__u8 lifetime;		/* of a packet, likewise */
	__u8 retries;
	__u8 data_len;
	__u8 alternate_sl;	/* 0 for no alternate path */
	__u8 unused[2];
};

#endif
