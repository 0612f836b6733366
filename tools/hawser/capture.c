// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * hawser capture: the messages as a pcapng file. ib_cm sees only the datagram and
 * the addresses, so the headers around it are made up from those.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <fcntl.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "message.h"

#define BLOCK_SECTION		0x0a0d0d0a
#define BLOCK_INTERFACE		1
#define BLOCK_PACKET		6
#define BYTE_ORDER_MAGIC	0x1a2b3c4d
#define OPTION_END		0
#define OPTION_NAME		2	/* of an interface */
#define OPTION_RESOLUTION	9
#define OPTION_FLAGS		2	/* of a packet */
#define FLAG_INBOUND		1
#define FLAG_OUTBOUND		2
#define LINKTYPE_RAW		101
#define LINKTYPE_ERF		197

/* Wireshark 4.0 knows InfiniBand only inside an ERF record. */
#define ERF_SIZE		16
#define ERF_INFINIBAND		21
#define ERF_VARYING_LENGTH	4

#define ROCE_PORT		4791
#define GSI_QPN			1
#define GSI_QKEY		0x80010000
#define UD_SEND_ONLY		0x64
#define LRH_SIZE		8
#define LRH_NEXT_BTH		2
#define LRH_NEXT_GRH		3
#define GRH_NEXT_BTH		0x1b
#define VCRC_SIZE		2
#define HOP_LIMIT		64
#define NS_PER_S		1000000000

/* A UD send: the base and the datagram headers, the message, and a CRC that is left zero. */
struct datagram {
	uint8_t opcode, flags;
	uint16_t pkey;
	uint32_t destination_qp, psn, qkey, source_qp;
	uint8_t mad[HAWSER_MAD_SIZE];
	uint32_t icrc;
};

struct bytes {
	uint8_t data[512];
	uint32_t len;
};

struct capture {
	FILE *file;
	const char *name;
	uint64_t left;			/* how many more packets are wanted */
	json_object *interfaces;	/* the number of each, by its name */
};

static void put(struct bytes *bytes, const void *data, size_t len)
{
	memcpy(bytes->data + bytes->len, data, len);
	bytes->len += len;
}

#define PUT(bytes, type, ...) do {		\
	type fields[] = { __VA_ARGS__ };	\
						\
	put(bytes, fields, sizeof(fields));	\
} while (0)

static void put_padded(struct bytes *bytes, const void *data, size_t len)
{
	put(bytes, data, len);
	bytes->len += -len % sizeof(uint32_t);
}

static void put_option(struct bytes *bytes, uint16_t code, const void *data, uint16_t len)
{
	PUT(bytes, uint16_t, code, len);
	put_padded(bytes, data, len);
}

static void put_ip4(struct bytes *packet, const struct in6_addr *from, const struct in6_addr *to,
		    uint16_t payload)
{
	struct iphdr ip = {
		.version = 4, .ihl = sizeof(ip) / 4, .tot_len = htons(sizeof(ip) + payload),
		.ttl = HOP_LIMIT, .protocol = IPPROTO_UDP,
		.saddr = from->s6_addr32[3], .daddr = to->s6_addr32[3],
	};
	uint16_t words[sizeof(ip) / 2];
	uint32_t sum = 0;

	memcpy(words, &ip, sizeof(ip));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	ip.check = UINT16_MAX - sum % UINT16_MAX;
	put(packet, &ip, sizeof(ip));
}

/* InfiniBand's global route header has the same layout. */
static void put_ip6(struct bytes *packet, const struct in6_addr *from, const struct in6_addr *to,
		    uint16_t payload, uint8_t next)
{
	struct ip6_hdr ip = { .ip6_src = *from, .ip6_dst = *to };

	ip.ip6_flow = htonl(6 << 28);
	ip.ip6_plen = htons(payload);
	ip.ip6_nxt = next;
	ip.ip6_hlim = HOP_LIMIT;
	put(packet, &ip, sizeof(ip));
}

/* The time is in seconds, with 32 bits of fraction. */
static void put_erf(struct bytes *packet, uint64_t ns, uint16_t payload)
{
	PUT(packet, uint64_t, htole64(ns / NS_PER_S << 32 | (ns % NS_PER_S << 32) / NS_PER_S));
	PUT(packet, uint8_t, ERF_INFINIBAND, ERF_VARYING_LENGTH);
	PUT(packet, uint16_t, htons(ERF_SIZE + payload), 0, htons(payload));
}

static void put_packet(struct bytes *packet, const struct message *message)
{
	bool sent = message->fate == HAWSER_MAD_SENT;
	const struct in6_addr *from = sent ? &message->local : &message->peer;
	const struct in6_addr *to = sent ? &message->peer : &message->local;
	uint16_t udp_len = sizeof(struct udphdr) + sizeof(struct datagram);
	uint16_t lid = htons(message->peer_lid);
	struct datagram datagram = {
		.opcode = UD_SEND_ONLY, .pkey = UINT16_MAX, .destination_qp = htonl(GSI_QPN),
		.qkey = htonl(GSI_QKEY), .source_qp = htonl(GSI_QPN),
	};

	if (!message->roce) {
		size_t grh = message->has_local ? sizeof(struct ip6_hdr) : 0;

		put_erf(packet, message->time_ns, LRH_SIZE + grh + sizeof(datagram) + VCRC_SIZE);
		PUT(packet, uint16_t, htons(grh ? LRH_NEXT_GRH : LRH_NEXT_BTH), sent ? lid : 0,
		    htons((LRH_SIZE + grh + sizeof(datagram)) / 4), sent ? 0 : lid);
		if (grh)
			put_ip6(packet, from, to, sizeof(datagram), GRH_NEXT_BTH);
	} else {
		if (IN6_IS_ADDR_V4MAPPED(from))
			put_ip4(packet, from, to, udp_len);
		else
			put_ip6(packet, from, to, udp_len, IPPROTO_UDP);
		PUT(packet, uint16_t, htons(ROCE_PORT), htons(ROCE_PORT), htons(udp_len), 0);
	}

	memcpy(datagram.mad, message->data, sizeof(datagram.mad));
	put(packet, &datagram, sizeof(datagram));
	packet->len += message->roce ? 0 : VCRC_SIZE;
}

/* Each block leaves in one write, so the file is whole however the program ends. */
static void capture_write(struct capture *capture, uint32_t type, const struct bytes *body)
{
	uint32_t head[] = { type, body->len + 3 * sizeof(uint32_t) };

	fwrite(head, sizeof(head), 1, capture->file);
	fwrite(body->data, body->len, 1, capture->file);
	fwrite(&head[1], sizeof(head[1]), 1, capture->file);
	if (fflush(capture->file) || ferror(capture->file))
		err(EXIT_SYSTEM, "cannot write %s", capture->name);
}

/* The number in the file of the message's RDMA port, which is described at its first message. */
static uint32_t capture_interface(struct capture *capture, const struct message *message)
{
	uint32_t number = json_object_object_length(capture->interfaces);
	struct bytes block = {};
	char name[128];

	snprintf(name, sizeof(name), "%s/%u", message->device, message->port);
	if (record_get(capture->interfaces, name))
		return record_number(capture->interfaces, name);

	PUT(&block, uint16_t, message->roce ? LINKTYPE_RAW : LINKTYPE_ERF, 0);
	PUT(&block, uint32_t, sizeof(block.data));
	put_option(&block, OPTION_NAME, name, strlen(name));
	put_option(&block, OPTION_RESOLUTION, &(uint8_t){ 9 }, 1);
	put_option(&block, OPTION_END, "", 0);
	capture_write(capture, BLOCK_INTERFACE, &block);
	record_set(capture->interfaces, name, json_object_new_uint64(number));
	return number;
}

static void capture_one(const struct message *message, void *context)
{
	uint32_t direction = message->fate == HAWSER_MAD_SENT ? FLAG_OUTBOUND : FLAG_INBOUND;
	struct bytes packet = {}, block = {};
	struct capture *capture = context;

	/* A dropped message has been written as received, or was never on the wire. */
	if (message->fate == HAWSER_MAD_DROPPED)
		return;

	put_packet(&packet, message);
	PUT(&block, uint32_t, capture_interface(capture, message), message->time_ns >> 32,
	    (uint32_t)message->time_ns, packet.len, packet.len);
	put_padded(&block, packet.data, packet.len);
	put_option(&block, OPTION_FLAGS, &direction, sizeof(direction));
	put_option(&block, OPTION_END, "", 0);
	capture_write(capture, BLOCK_PACKET, &block);
	if (!--capture->left)
		exit(EXIT_OK);
}

/* Only its owner may read a new file, as it holds every user's private data. */
static void capture_open(struct capture *capture, const char *path)
{
	int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
	struct bytes section = {};
	int fd;

	capture->name = word_escape(path, true);
	fd = strcmp(path, "-") ? open(path, flags, 0600) : STDOUT_FILENO;
	capture->file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!capture->file)
		err(EXIT_SYSTEM, "cannot write %s", capture->name);
	if (isatty(fd))
		word_refuse(path, "a capture is not for a terminal; name a file");

	PUT(&section, uint32_t, BYTE_ORDER_MAGIC);
	PUT(&section, uint16_t, 1, 0);
	PUT(&section, uint64_t, UINT64_MAX);
	capture_write(capture, BLOCK_SECTION, &section);
}

int cmd_capture(char **words)
{
	struct capture capture = { .left = UINT64_MAX };
	const char *path = *words++;
	struct filter *filter;

	if (!path)
		word_fail("capture needs the name of a file, or - for the standard output");
	if (*words && word_is(*words, "count")) {
		capture.left = word_number(word_value(words), UINT64_MAX, "not a number");
		if (!capture.left)
			word_refuse(words[1], "the count must be at least 1");
		words += 2;
	}
	filter = filter_parse(words, FILTER_MESSAGES);

	/* A refusal must come before an existing file is emptied. */
	message_subscribe();
	capture.interfaces = allocated(json_object_new_object());
	capture_open(&capture, path);
	message_follow(filter, capture_one, &capture);
}
