/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The legal sequences of an id's events, as Documentation/robustness.rst gives
 * them, for the kernel and for programs. It shares nothing with cma/tables/state.c.
 * Define EVENT(name) first.
 */
#ifndef TORTURE_SEQUENCE_H
#define TORTURE_SEQUENCE_H

enum stage {
	STAGE_ILLEGAL,
	STAGE_NEW,
	STAGE_ADDRESSED,
	STAGE_ROUTED,
	STAGE_DIALLING,
	STAGE_REQUESTED,
	STAGE_CONNECTED,
	STAGE_DISCONNECTED,
	STAGE_ENDED,
	STAGE_REMOVED,
};

#define SEQUENCE_EVENTS (EVENT(TIMEWAIT_EXIT) + 1)

#define SEQUENCE_FAILURES			\
	[EVENT(CONNECT_ERROR)] = STAGE_ENDED,	\
	[EVENT(UNREACHABLE)] = STAGE_ENDED,	\
	[EVENT(REJECTED)] = STAGE_ENDED

static const unsigned char sequence_table[STAGE_REMOVED][SEQUENCE_EVENTS] = {
	[STAGE_NEW] = {
		[EVENT(CONNECT_REQUEST)] = STAGE_NEW,
		[EVENT(ADDR_ERROR)] = STAGE_NEW,
		[EVENT(ADDR_RESOLVED)] = STAGE_ADDRESSED,
	},
	[STAGE_ADDRESSED] = {
		[EVENT(ROUTE_ERROR)] = STAGE_ADDRESSED,
		[EVENT(ROUTE_RESOLVED)] = STAGE_ROUTED,
	},
	[STAGE_ROUTED] = {
		SEQUENCE_FAILURES,
		[EVENT(ADDR_ERROR)] = STAGE_ENDED,
		[EVENT(CONNECT_RESPONSE)] = STAGE_CONNECTED,
		[EVENT(ESTABLISHED)] = STAGE_CONNECTED,
	},
	[STAGE_DIALLING] = {
		SEQUENCE_FAILURES,
		[EVENT(ADDR_ERROR)] = STAGE_ENDED,
		[EVENT(ROUTE_ERROR)] = STAGE_ENDED,
		[EVENT(CONNECT_RESPONSE)] = STAGE_CONNECTED,
		[EVENT(ESTABLISHED)] = STAGE_CONNECTED,
	},
	[STAGE_REQUESTED] = {
		SEQUENCE_FAILURES,
		[EVENT(ESTABLISHED)] = STAGE_CONNECTED,
		[EVENT(DISCONNECTED)] = STAGE_DISCONNECTED,
	},
	[STAGE_CONNECTED] = {
		[EVENT(REJECTED)] = STAGE_ENDED,
		[EVENT(DISCONNECTED)] = STAGE_DISCONNECTED,
	},
	[STAGE_DISCONNECTED] = {
		[EVENT(TIMEWAIT_EXIT)] = STAGE_ENDED,
	},
};

/* @advice: an UNREACHABLE is, or may be, only news of a neighbour. */
static inline enum stage sequence_next(enum stage stage, unsigned int event, bool advice)
{
	if (stage == STAGE_ILLEGAL || stage == STAGE_REMOVED || event >= SEQUENCE_EVENTS)
		return STAGE_ILLEGAL;
	if (event == EVENT(DEVICE_REMOVAL))
		return STAGE_REMOVED;
	if (event == EVENT(MULTICAST_JOIN) || event == EVENT(MULTICAST_ERROR))
		return stage;
	if (event == EVENT(ADDR_CHANGE))
		return stage < STAGE_DISCONNECTED ? stage : STAGE_ILLEGAL;
	if (event == EVENT(UNREACHABLE) && advice)
		return stage > STAGE_NEW && stage < STAGE_DISCONNECTED ? stage : STAGE_ILLEGAL;
	return sequence_table[stage][event];
}

#endif
