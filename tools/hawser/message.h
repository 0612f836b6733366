/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The messages of Hawser's ib_cm, which "hawser watch messages" and "hawser capture" show. */
#ifndef HAWSER_MESSAGE_H
#define HAWSER_MESSAGE_H

#include <rdma/hawser_mad.h>

#include "hawser.h"

/* One notification of <rdma/hawser_mad.h>. It is valid only while its reader runs. */
struct message {
	uint64_t time_ns;
	enum hawser_mad_fate fate;
	const char *drop;
	char *device;
	uint32_t port;
	bool roce;
	bool has_local;
	struct in6_addr local;
	struct in6_addr peer;
	uint32_t peer_lid;
	const uint8_t *data;
	json_object *record;
};

typedef void message_reader(const struct message *message, void *context);

/* message.c */
void message_subscribe(void);
noreturn void message_watch(char **words);
noreturn void message_follow(const struct filter *filter, message_reader *reader, void *context);

#endif /* HAWSER_MESSAGE_H */
