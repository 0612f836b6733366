// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * IBTA volume 1, 12.6 to 12.11, has the layouts. Communication IDs cannot be
 * guessed, so they are read from ib_cm's tracepoint.
 */
#include <endian.h>
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <rdma/ib_user_mad.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "forge.h"

#define TRACING		"/sys/kernel/debug/tracing/"
#define FIRST_ATTRIBUTE	0x10
#define GSI_QKEY	0x80010000
#define ROCE_PORT	4791
#define UD_SEND		0x64
#define PATH_SIZE	44
/* As exponents: 4 s, and 1 s. */
#define TIMEOUT		20
#define ACK_TIMEOUT	18

const char *const kind_names[NR_KINDS] = {
	"REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP", "SIDR_REQ", "SIDR_REP", "LAP", "APR",
};

const char *const state_names[NR_STATES] = {
	"IDLE", "LISTEN", "REQ_SENT", "REQ_RCVD", "MRA_REQ_SENT", "MRA_REQ_RCVD", "REP_SENT",
	"REP_RCVD", "MRA_REP_SENT", "MRA_REP_RCVD", "ESTABLISHED", "DREQ_SENT", "DREQ_RCVD",
	"TIMEWAIT", "SIDR_REQ_SENT", "SIDR_REQ_RCVD",
};

static FILE *moves;

void moves_open(void)
{
	int fd = must(open(TRACING "events/ib_cma/icm_state/enable", O_WRONLY));

	must(write(fd, "1", 1));
	close(fd);
	moves = fdopen(must(open(TRACING "trace_pipe", O_RDONLY | O_NONBLOCK)), "r");
}

bool next_move(struct move *move)
{
	char line[256], state[16], *fields;

	clearerr(moves);
	while (fgets(line, sizeof(line), moves)) {
		fields = strstr(line, "local_id=");
		if (!fields || sscanf(fields, "local_id=%x remote_id=%x %*s -> %15s",
				      &move->local_id, &move->remote_id, state) != 3)
			continue;
		for (move->state = 0; move->state < NR_STATES; move->state++)
			if (!strcmp(state, state_names[move->state]))
				return true;
	}
	return false;
}

static void read_port(const char *device, __u16 *lid, struct in6_addr *gid)
{
	char path[64], text[2][64] = {};

	for (int i = 0; i < 2; i++) {
		int fd;

		snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/%s", device,
			 i ? "gids/0" : "lid");
		fd = must(open(path, O_RDONLY));
		text[i][must(read(fd, text[i], sizeof(text[i]))) - 1] = 0;
		close(fd);
	}
	*lid = strtoul(text[0], NULL, 0);
	*gid = ucm_ip(text[1], 0).in6.sin6_addr;
}

static struct in6_addr gid_of(const char *ip)
{
	struct in6_addr gid = { .s6_addr = { [10] = 0xff, 0xff } };

	gid.s6_addr32[3] = ucm_ip(ip, 0).in.sin_addr.s_addr;
	return gid;
}

void sender_open(struct sender *sender)
{
	struct ib_user_mad_reg_req agent = { .qpn = 1 };
	char path[64];

	if (sender->interface) {
		sender->fd = must(socket(AF_PACKET, SOCK_DGRAM, 0));
		sender->agent = if_nametoindex(sender->interface);
		sender->lid = 0xffff;
		sender->peer_lid = 0xffff;
		sender->gid = gid_of(sender->from);
		sender->peer_gid = gid_of(sender->to);
		return;
	}

	read_port(sender->from, &sender->lid, &sender->gid);
	read_port(sender->to, &sender->peer_lid, &sender->peer_gid);
	snprintf(path, sizeof(path), "/run/umad-%s", sender->from);
	sender->fd = must(open(path, O_RDWR));
	must(ioctl(sender->fd, IB_USER_MAD_ENABLE_PKEY));
	must(ioctl(sender->fd, IB_USER_MAD_REGISTER_AGENT, &agent));
	sender->agent = agent.id;
}

static void put(__u8 *field, __u64 value, unsigned int size)
{
	while (size--) {
		field[size] = value;
		value >>= 8;
	}
}

/* A REQ and a LAP begin their paths alike. */
static void put_ends(__u8 *path, const struct sender *sender)
{
	put(path, sender->lid, 2);
	put(path + 2, sender->peer_lid, 2);
	memcpy(path + 4, &sender->gid, sizeof(sender->gid));
	memcpy(path + 20, &sender->peer_gid, sizeof(sender->peer_gid));
}

unsigned int qpn_offset(unsigned int kind)
{
	static const __u8 offsets[NR_KINDS] = { [REQ] = 32, [REP] = 12, [DREQ] = 8, [LAP] = 12 };

	return kind < NR_KINDS ? offsets[kind] : 0;
}

void forge_body(__u8 *body, enum kind kind, const struct sender *sender, __u64 service_id,
		__u32 qpn)
{
	static const __u8 reasons[] = { 4, 8, 10, 24, 28 };

	memset(body, 0, BODY_SIZE);
	if (qpn_offset(kind))
		put(body + qpn_offset(kind), qpn, 3);

	switch (kind) {
	case REQ:
		put(body + 8, service_id, 8);
		body[43] = TIMEOUT << 3;
		body[47] = TIMEOUT << 3;
		put(body + 48, 0xffff, 2);
		body[50] = 3 << 4;
		body[51] = 1 << 4;
		put_ends(body + 52, sender);
		body[95] = ACK_TIMEOUT << 3;
		if (!sender->interface && random() % 2)
			memcpy(body + 52 + PATH_SIZE, body + 52, PATH_SIZE);
		break;
	case MRA:
		body[8] = random() % 2 << 6;
		body[9] = TIMEOUT << 3;
		break;
	case REJ:
		body[11] = reasons[random() % ARRAY_SIZE(reasons)];
		break;
	case SIDR_REQ:
		put(body + 4, 0xffff, 2);
		put(body + 8, service_id, 8);
		break;
	case LAP:
		put_ends(body + 20, sender);
		break;
	default:
		break;
	}
}

void forge_ids(__u8 *body, unsigned int kind, __u32 sender_id, __u32 receiver_id)
{
	put(body, kind == SIDR_REP ? receiver_id : sender_id, 4);
	if (kind != REQ && kind != SIDR_REQ && kind != SIDR_REP)
		put(body + 4, receiver_id, 4);
}

static __u32 crc32(__u32 crc, const void *data, size_t size)
{
	for (const __u8 *byte = data; size--; byte++) {
		crc ^= *byte;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return crc;
}

static __u16 ip_checksum(const struct iphdr *ip)
{
	__u16 words[sizeof(*ip) / 2];
	__u32 sum = 0;

	memcpy(words, ip, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	return 0xffff - sum % 0xffff;
}

static bool send_roce(const struct sender *sender, const __u8 *mad, enum quirk quirk)
{
	struct sockaddr_ll to = {
		.sll_family = AF_PACKET, .sll_protocol = htobe16(ETH_P_IP),
		.sll_ifindex = sender->agent, .sll_halen = ETH_ALEN,
		.sll_addr = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff },
	};
	/* The invariant CRC takes the fields that a router may change as all ones. */
	struct {
		__u8 ones[8];
		struct iphdr ip;
		struct udphdr udp;
		__u8 bth[12], deth[8], mad[MAD_SIZE + 4];
	} packet = {
		.ip = {
			.version = 4, .ihl = 5, .tos = 0xff, .ttl = 0xff, .check = 0xffff,
			.protocol = IPPROTO_UDP, .daddr = sender->peer_gid.s6_addr32[3],
			.saddr = sender->gid.s6_addr32[3] ^ htobe32(quirk == QUIRK_STRANGER),
		},
		.udp = { .source = htobe16(49152), .dest = htobe16(ROCE_PORT), .check = 0xffff },
		.bth = { UD_SEND, 0, 0xff, 0xff, 0xff, 0, 0, 1 },
	};
	size_t length = quirk == QUIRK_SHORT ? MAD_SIZE / 2 : MAD_SIZE;
	size_t size = packet.mad + length + 4 - (__u8 *)&packet.ip;
	__le32 crc;

	memset(packet.ones, 0xff, sizeof(packet.ones));
	packet.ip.tot_len = htobe16(size);
	packet.udp.len = htobe16(size - sizeof(packet.ip));
	put(packet.deth, GSI_QKEY, 4);
	put(packet.deth + 4, quirk == QUIRK_SOURCE_QP ? 17 : 1, 4);
	memcpy(packet.mad, mad, length);
	crc = htole32(~crc32(~0, &packet, sizeof(packet.ones) + size - 4));
	memcpy(packet.mad + length, &crc, sizeof(crc));

	packet.bth[4] = 0;
	packet.udp.check = 0;
	packet.ip.tos = 0;
	packet.ip.ttl = 64;
	packet.ip.check = 0;
	packet.ip.check = ip_checksum(&packet.ip);
	return sendto(sender->fd, &packet.ip, size, 0, (void *)&to, sizeof(to)) > 0;
}

bool forge_send(const struct sender *sender, unsigned int kind, const __u8 *body,
		enum quirk quirk)
{
	struct {
		struct ib_user_mad_hdr header;
		__u8 mad[MAD_SIZE];
	} packet = {
		.header = {
			.id = sender->agent, .qpn = htobe32(1), .qkey = htobe32(GSI_QKEY),
			.lid = htobe16(sender->peer_lid), .hop_limit = 64,
			.grh_present = quirk == QUIRK_STRANGER,
			.pkey_index = quirk == QUIRK_SOURCE_QP,
		},
		.mad = { 1, 7, 2, 3 },
	};
	static __u32 transactions;

	memcpy(packet.header.gid, &sender->peer_gid, sizeof(packet.header.gid));
	put(packet.mad + 12, ++transactions, 4);
	put(packet.mad + 16, FIRST_ATTRIBUTE + kind, 2);
	memcpy(packet.mad + MAD_HEADER, body, BODY_SIZE);
	if (sender->interface)
		return send_roce(sender, packet.mad, quirk);
	return write(sender->fd, &packet, sizeof(packet)) > 0;
}
