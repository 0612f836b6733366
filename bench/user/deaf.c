// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hosts that send a request and answer no ARP, played on the far end of the cable. */
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "load.h"

#define ROUNDS		3
/* The requests have been received by then, so the healthy one comes after them. */
#define PAUSE_MS	10
/* The neighbour table has given up on the last round's hosts by then. */
#define REST_MS		5000
#define ROCE_PORT	4791

struct packet {
	struct iphdr ip;
	struct udphdr udp;
	__u8 bth[12];
	__u8 deth[8];
	__u8 mad_header[24];
	__u8 req[232];
	__u32 icrc;
};

static void put(__u8 *field, int bytes, __u64 value)
{
	for (; bytes--; value >>= 8)
		field[bytes] = value;
}

static void put_gid(__u8 *field, in_addr_t address)
{
	put(field + 10, 2, 0xffff);
	memcpy(field + 12, &address, sizeof(address));
}

/* IBTA volume 1 has the layouts: the REQ's in 12.6.5, and its private data's in annex A11. */
static void format_req(__u8 *req, in_addr_t host, in_addr_t own)
{
	put(req, 4, ntohl(host));			/* communication ID */
	put(req + 8, 8, RDMA_PS_TCP << 16 | HEALTHY_PORT);
	put(req + 16, 8, ntohl(host));			/* GUID */
	put(req + 32, 3, 0x100);			/* QP */
	req[43] = 20 << 3;				/* both response timeouts: 4 s */
	req[47] = 20 << 3;
	put(req + 48, 2, 0xffff);			/* P_Key */
	req[50] = IBV_MTU_1024 << 4;
	req[51] = 15 << 4;				/* repeats */
	put_gid(req + 56, host);
	put_gid(req + 72, own);
	req[93] = IPDEFTTL;
	req[95] = 17 << 3;				/* ACK timeout */

	req[141] = IPVERSION << 4;
	put(req + 142, 2, BENCH_PORT);
	memcpy(req + 156, &host, sizeof(host));
	memcpy(req + 172, &own, sizeof(own));
}

/* The CRC takes the fields that a router may change as all ones, and eight more such bytes. */
static __u32 invariant_crc(struct packet packet)
{
	const __u8 *bytes = (const __u8 *)&packet;
	__u32 crc = ~0;

	packet.ip.tos = 0xff;
	packet.ip.ttl = 0xff;
	packet.ip.check = 0xffff;
	packet.udp.check = 0xffff;
	packet.bth[4] = 0xff;
	for (int i = -8; i < (int)offsetof(struct packet, icrc); i++) {
		crc ^= i < 0 ? 0xff : bytes[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

static __u16 ip_checksum(const struct iphdr *ip)
{
	__u16 words[sizeof(*ip) / 2];
	__u32 sum = 0;

	memcpy(words, ip, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / 2; i++)
		sum += words[i];
	return 0xffff - sum % 0xffff;
}

static void send_request(int cable, struct sockaddr_in host)
{
	struct sockaddr_ll near = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETHERTYPE_IP),
		.sll_ifindex = if_nametoindex(CABLE_FAR),
		.sll_halen = ETH_ALEN,
		.sll_addr = CABLE_MAC,
	};
	struct packet packet = {
		.ip = {
			.version = IPVERSION,
			.ihl = sizeof(packet.ip) / 4,
			.tot_len = htons(sizeof(packet)),
			.ttl = IPDEFTTL,
			.protocol = IPPROTO_UDP,
			.saddr = host.sin_addr.s_addr,
			.daddr = ip_address(CABLE_ADDRESS, 0, 0).sin_addr.s_addr,
		},
		.udp.dest = htons(ROCE_PORT),
		.udp.len = htons(sizeof(packet) - sizeof(packet.ip)),
		/* A datagram from QP 1 to QP 1, in the default partition. */
		.bth = { 0x64, 0, 0xff, 0xff, [7] = 1 },
		.deth = { 0x80, 0x01, [7] = 1 },
		/* The connection manager's class, the method Send and the attribute REQ. */
		.mad_header = { 1, 7, 2, 3, [17] = 0x10 },
	};

	format_req(packet.req, packet.ip.saddr, packet.ip.daddr);
	packet.ip.check = ip_checksum(&packet.ip);
	packet.icrc = htole32(invariant_crc(packet));
	must(sendto(cable, &packet, sizeof(packet), 0, (struct sockaddr *)&near, sizeof(near)) > 0);
}

/* Only a request that got as far as needing an answer leaves a neighbour entry. */
static bool was_asked_for(struct sockaddr_in host)
{
	struct arpreq request = { .arp_dev = CABLE_NEAR };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), err;

	memcpy(&request.arp_pa, &host, sizeof(host));
	err = ioctl(fd, SIOCGARP, &request);
	close(fd);
	return !err;
}

/* deaf COUNT...: a healthy connect to a listener that so many new hosts have just asked. */
void load_deaf(char **words)
{
	int cable = socket(AF_PACKET, SOCK_DGRAM, 0), used = 0;

	must(cable >= 0);
	healthy_serve(CABLE_ADDRESS);
	for (; *words; words++) {
		int count = atoi(*words);
		struct series connects = {};

		for (int round = 0; round < ROUNDS; round++, used += count) {
			usleep(REST_MS * 1000);
			for (int i = 0; i < count; i++)
				send_request(cable, ip_address(DEAF_HOSTS, used + i, 0));
			usleep(PAUSE_MS * 1000);
			healthy_probe(&connects, NULL);
			for (int i = 0; i < count; i++)
				must(was_asked_for(ip_address(DEAF_HOSTS, used + i, 0)));
		}
		meter_time("deaf", count, series_median(&connects));
	}
	usleep(REST_MS * 1000);
}
