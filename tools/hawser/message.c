// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The messages that Hawser's ib_cm sends, receives and drops, and "hawser watch messages". */
#include <arpa/inet.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"

#define MESSAGE_TEMPLATE \
	"{time} {fate} {message}< ({drop})>< local {local}>< peer {peer}>< peer-lid {peer_lid}>" \
	" device {device}/{device_port}< sender-id {sender_id}>< receiver-id {receiver_id}>" \
	"< service {service_id}>< port {service_port}>< reason {reject_reason}>\n"

/* Offsets in a management datagram. IBTA volume 1, 12.6, has the layouts. */
#define AT_TRANSACTION	8
#define AT_ATTRIBUTE	16
#define AT_BODY		24
#define AT_RECEIVER	(AT_BODY + 4)
#define AT_SERVICE_ID	(AT_BODY + 8)
#define AT_REASON	(AT_BODY + 10)
#define FIRST_ATTRIBUTE	0x10
/* The service IDs of rdma_cm end in a port. */
#define IP_SERVICE(id)	((id) >> 24 == 1)

/* In the order of their attribute IDs. An offset of 0 means that there is no such field. */
static const struct {
	const char *name;
	uint8_t sender, receiver, service, reason;
} kinds[] = {
	{ "REQ", .sender = AT_BODY, .service = AT_SERVICE_ID },
	{ "MRA", .sender = AT_BODY, .receiver = AT_RECEIVER },
	{ "REJ", .sender = AT_BODY, .receiver = AT_RECEIVER, .reason = AT_REASON },
	{ "REP", .sender = AT_BODY, .receiver = AT_RECEIVER },
	{ "RTU", .sender = AT_BODY, .receiver = AT_RECEIVER },
	{ "DREQ", .sender = AT_BODY, .receiver = AT_RECEIVER },
	{ "DREP", .sender = AT_BODY, .receiver = AT_RECEIVER },
	{ "SIDR_REQ", .sender = AT_BODY, .service = AT_SERVICE_ID },
	{ "SIDR_REP", .receiver = AT_BODY },
	{ "LAP", .sender = AT_BODY, .receiver = AT_RECEIVER },
	{ "APR", .sender = AT_BODY, .receiver = AT_RECEIVER },
};

static const char *const fates[] = {
	[HAWSER_MAD_SENT] = "sent",
	[HAWSER_MAD_RECEIVED] = "received",
	[HAWSER_MAD_DROPPED] = "dropped",
};

static struct kernel_family family = {
	.name = HAWSER_MAD_GENL_NAME, .group_name = HAWSER_MAD_GENL_GROUP, .module = "ib_cm",
};

struct follower {
	const struct filter *filter;
	message_reader *reader;
	void *context;
	bool started;
	uint32_t next;		/* the sequence number that is due */
};

static uint64_t message_field(const struct message *message, size_t offset, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | message->data[offset++];
	return value;
}

static void record_set_hex(const struct message *message, const char *key, size_t offset, int size)
{
	char text[sizeof("0x") + 2 * sizeof(uint64_t)];

	if (!offset)
		return;
	sprintf(text, "0x%0*jx", 2 * size, (uintmax_t)message_field(message, offset, size));
	record_set(message->record, key, json_object_new_string(text));
}

static void record_set_gid(const struct message *message, const char *key,
			   const struct in6_addr *gid)
{
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_UNSPECIFIED(gid))
		return;
	if (IN6_IS_ADDR_V4MAPPED(gid))
		inet_ntop(AF_INET, &gid->s6_addr32[3], text, sizeof(text));
	else
		inet_ntop(AF_INET6, gid, text, sizeof(text));
	record_set(message->record, key, json_object_new_string(text));
}

static void message_describe_body(const struct message *message)
{
	uint64_t kind = message_field(message, AT_ATTRIBUTE, 2) - FIRST_ATTRIBUTE;
	uint64_t service = message_field(message, AT_SERVICE_ID, 8);
	json_object *record = message->record;

	record_set(record, "message",
		   json_object_new_string(kind < ARRAY_SIZE(kinds) ? kinds[kind].name : "unknown"));
	record_set_hex(message, "transaction_id", AT_TRANSACTION, 8);
	if (kind >= ARRAY_SIZE(kinds))
		return;

	record_set_hex(message, "sender_id", kinds[kind].sender, 4);
	record_set_hex(message, "receiver_id", kinds[kind].receiver, 4);
	if (kinds[kind].service && IP_SERVICE(service))
		record_set(record, "service_port", json_object_new_uint64((uint16_t)service));
	else
		record_set_hex(message, "service_id", kinds[kind].service, 8);
	if (kinds[kind].reason)
		record_set(record, "reject_reason",
			   json_object_new_uint64(message_field(message, kinds[kind].reason, 2)));
}

static void message_describe(struct message *message)
{
	json_object *record = allocated(json_object_new_object());

	message->record = record;
	record_stamp(record, message->time_ns);
	record_set(record, "fate", json_object_new_string(fates[message->fate]));
	if (message->drop)
		record_set(record, "drop", json_object_new_string(message->drop));
	record_set(record, "device", json_object_new_string(message->device));
	record_set(record, "device_port", json_object_new_uint64(message->port));
	record_set_gid(message, "local", &message->local);
	record_set_gid(message, "peer", &message->peer);
	if (!message->roce)
		record_set(record, "peer_lid", json_object_new_uint64(message->peer_lid));
	message_describe_body(message);
}

/* Returns the sequence number. Attributes that are newer than this program are skipped. */
static uint32_t message_parse(const struct nlmsghdr *notification, struct message *message)
{
	const struct nlattr *attr;
	uint32_t sequence = 0;

	mnl_attr_for_each(attr, notification, GENL_HDRLEN) {
		const void *payload = mnl_attr_get_payload(attr);

		switch (mnl_attr_get_type(attr)) {
		case HAWSER_MAD_A_SEQUENCE:
			sequence = mnl_attr_get_u32(attr);
			break;
		case HAWSER_MAD_A_TIME_NS:
			message->time_ns = mnl_attr_get_u64(attr);
			break;
		case HAWSER_MAD_A_FATE:
			message->fate = mnl_attr_get_u32(attr);
			break;
		case HAWSER_MAD_A_DROP:
			message->drop = payload;
			break;
		case HAWSER_MAD_A_DEVICE:
			message->device = word_escape(payload, false);
			break;
		case HAWSER_MAD_A_DEVICE_PORT:
			message->port = mnl_attr_get_u32(attr);
			break;
		case HAWSER_MAD_A_ROCE:
			message->roce = true;
			break;
		case HAWSER_MAD_A_LOCAL_GID:
			memcpy(&message->local, payload, sizeof(message->local));
			message->has_local = true;
			break;
		case HAWSER_MAD_A_PEER_GID:
			memcpy(&message->peer, payload, sizeof(message->peer));
			break;
		case HAWSER_MAD_A_PEER_LID:
			message->peer_lid = mnl_attr_get_u32(attr);
			break;
		case HAWSER_MAD_A_DATA:
			message->data = payload;
			break;
		}
	}
	return sequence;
}

static void message_read(const struct nlmsghdr *notification, void *context)
{
	struct follower *follower = context;
	struct message message = {};
	uint32_t sequence = message_parse(notification, &message);

	if (follower->started && sequence != follower->next)
		warnx("%u messages came faster than they were read, and were lost",
		      sequence - follower->next);
	follower->started = true;
	follower->next = sequence + 1;

	if (message.data && message.device && message.fate < ARRAY_SIZE(fates)) {
		message_describe(&message);
		if (filter_matches(follower->filter, message.record))
			follower->reader(&message, follower->context);
	}
	json_object_put(message.record);
	free(message.device);
}

/* Ends the program, with the cause, unless the messages can be had. */
void message_subscribe(void)
{
	if (!kernel_find(&family)) {
		if (!access("/sys/module/ib_cm/version", F_OK))
			errx(EXIT_SYSTEM, "only the initial network namespace has the messages");
		errx(EXIT_NOT_LOADED, "%s", access("/sys/module/ib_cm", F_OK) ?
		     "ib_cm is not loaded" :
		     "the loaded ib_cm is the stock module, which does not show its messages");
	}
	follow_join(&family);
	kernel_check(kernel_try(kernel_request_of(&family, HAWSER_MAD_CMD_START), NULL, NULL));
}

void message_follow(const struct filter *filter, message_reader *reader, void *context)
{
	struct follower follower = { .filter = filter, .reader = reader, .context = context };

	/* After an overrun, the next sequence number tells how much was lost. */
	while (follow_next(&family, -1, message_read, &follower, &(uint32_t){ 0 }))
		continue;
	errx(EXIT_NOT_LOADED, "%s was unloaded", family.module);
}

static void watch_message(const struct message *message, void *context)
{
	output_record(message->record, MESSAGE_TEMPLATE);
	output_flush();
}

void message_watch(char **words)
{
	struct filter *filter = filter_parse(words, FILTER_MESSAGES);

	message_subscribe();
	message_follow(filter, watch_message, NULL);
}
