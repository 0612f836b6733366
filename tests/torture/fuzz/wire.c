// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Requests from the wire: vhca1 sends them to vhca0, and rxe0 to itself. A step
 * holds the fields that ib_cm passes on to us; those that it keeps are always right.
 */
#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fuzz.h"

#define MAD_SIZE	256
#define MAD_HEADER	24
#define GSI_QKEY	0x80010000
#define PS_SDP		1
#define ATTR_REQ	0x10
#define ATTR_SIDR_REQ	0x17
#define VARIANT_SIDR	1
#define VARIANT_ROCE	2

struct request {
	__be64 service_id;
	__be16 pkey;
	__u8 transport;		/* with the peer's response timeout */
	__u8 extension;		/* with its retries */
	__u8 has_alternate;
	__u8 data[216];
};

static struct sender {
	const char *device, *gid, *peer_gid;
	int fd;
	__u32 agent;
	__u16 lid, peer_lid;
} senders[] = {
	{ .device = "vhca1", .gid = "fe80::248:5700:0:2", .peer_gid = "fe80::248:5700:0:1" },
	{ .device = "rxe0", .gid = "::ffff:10.77.0.1", .peer_gid = "::ffff:10.77.0.1",
	  .lid = 0xffff, .peer_lid = 0xffff },
};

/* Each has the port FIRST_PORT + its index. */
static const struct {
	const char *address;
	__u16 ps;
} places[NR_PORTS] = {
	{ "::", RDMA_PS_TCP }, { "::", RDMA_PS_UDP }, { "10.88.0.1", RDMA_PS_TCP },
	{ "127.0.0.1", RDMA_PS_TCP }, { NULL, RDMA_PS_IB }, { "::", PS_SDP },
};

static int listeners;

static __u16 lid_of(const char *device)
{
	char path[64], text[16] = "";
	int fd;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/lid", device);
	fd = must(open(path, O_RDONLY));
	must(read(fd, text, sizeof(text) - 1));
	close(fd);
	return strtoul(text, NULL, 0);
}

static void sender_open(struct sender *sender)
{
	struct ib_user_mad_reg_req agent = { .qpn = 1 };
	char path[64];

	snprintf(path, sizeof(path), "/run/umad-%s", sender->device);
	sender->fd = must(open(path, O_RDWR));
	must(ioctl(sender->fd, IB_USER_MAD_ENABLE_PKEY));
	must(ioctl(sender->fd, IB_USER_MAD_REGISTER_AGENT, &agent));
	sender->agent = agent.id;
}

static void wire_open(void)
{
	/* Only the kernel may listen for SDP. This one soon refuses everything. */
	int puppet = must(open("/dev/hawser_puppet", O_RDWR));

	senders[0].lid = lid_of("vhca1");
	senders[0].peer_lid = lid_of("vhca0");
	for (size_t i = 0; i < ARRAY_SIZE(senders); i++)
		sender_open(&senders[i]);

	listeners = must(ucm_open());
	for (int i = 0; i < NR_PORTS; i++) {
		int fd = places[i].ps == PS_SDP ? puppet : listeners;
		union ucm_addr addr = { .ib = { .family = AF_IB, .sid_mask = UINT64_MAX } };
		struct ucm_id id;

		addr.ib.sid = htobe64(RDMA_PS_IB << 16 | (FIRST_PORT + i));
		if (places[i].address)
			addr = ucm_ip(places[i].address, FIRST_PORT + i);
		must(ucm_create(fd, places[i].ps, places[i].address ? UCM_QPT_RC : 0, 1, &id));
		must(ucm_bind(id, &addr));
		must(ucm_listen(id, 4));
	}
}

static void put_host(__u8 *field, const union ucm_addr *addr)
{
	if (addr->sa.sa_family == AF_INET)
		memcpy(field + 12, &addr->in.sin_addr, sizeof(addr->in.sin_addr));
	else
		memcpy(field, &addr->in6.sin6_addr, sizeof(addr->in6.sin6_addr));
}

/* IBTA volume 1, annexes A11 and A4. */
static void wire_invent(struct step *step)
{
	static const char * const ends[][2] = {
		{ "10.88.0.2", "10.88.0.1" }, { "fd88::2", "fd88::1" },
		{ "10.77.0.1", "10.77.0.1" }, { "fd77::9", "fd77::1" },
	};
	unsigned int place = roll(NR_PORTS), end = roll(ARRAY_SIZE(ends));
	union ucm_addr peer = roll(4) ? ucm_ip(ends[end][0], 0) : some_address();
	union ucm_addr target = roll(4) ? ucm_ip(ends[end][1], 0) : some_address();
	struct request request = {
		.service_id = htobe64(places[place].ps << 16 | (FIRST_PORT + place)),
		.pkey = htobe16(roll(8) ? 0xffff : 0x8001), .has_alternate = !roll(4),
	};
	bool sdp = places[place].ps == PS_SDP;

	if (sdp)
		request.data[16] = 0x22;
	request.data[sdp ? 17 : 1] = target.sa.sa_family == AF_INET ? 0x40 : 0x60;
	put_host(&request.data[sdp ? 32 : 4], &peer);
	put_host(&request.data[sdp ? 48 : 20], &target);

	step->variant = end < 2 ? 0 : VARIANT_ROCE;
	if (places[place].ps == RDMA_PS_UDP || !roll(8))
		step->variant |= VARIANT_SIDR;
	/* Changes fall within this. */
	step->in = offsetof(struct request, data) + (sdp ? 64 : 36);
	memcpy(step->data, &request, sizeof(request));
}

static void put_path(__u8 *path, const struct sender *sender)
{
	__be16 lids[] = { htobe16(sender->lid), htobe16(sender->peer_lid) };
	union ucm_addr gid = ucm_ip(sender->gid, 0), peer_gid = ucm_ip(sender->peer_gid, 0);

	memcpy(path, lids, sizeof(lids));
	put_host(path + 4, &gid);
	put_host(path + 20, &peer_gid);
	path[41] = sender->lid == 0xffff ? 64 : 0;
}

/* IBTA volume 1, 12.6.5 and 12.11.1. */
static void put_request(__u8 *mad, const struct step *step, const struct sender *sender)
{
	static __u32 serial;
	__be32 number = htobe32(++serial << 8);
	__u8 *body = mad + MAD_HEADER;
	struct request request;

	memcpy(&request, step->data, sizeof(request));
	memcpy(mad, (__u8[]){ 1, 7, 2, 3 }, 4);
	memcpy(mad + 12, &number, sizeof(number));
	memcpy(body, &number, sizeof(number));
	memcpy(body + 8, &request.service_id, sizeof(request.service_id));
	if (step->variant & VARIANT_SIDR) {
		mad[17] = ATTR_SIDR_REQ;
		memcpy(body + 4, &request.pkey, sizeof(request.pkey));
		memcpy(body + 16, request.data, sizeof(request.data));
		return;
	}
	mad[17] = ATTR_REQ;
	memcpy(body + 32, &number, sizeof(number));
	body[43] = request.transport;
	memcpy(body + 48, &request.pkey, sizeof(request.pkey));
	body[50] = 3 << 4;
	body[51] = request.extension;
	put_path(body + 52, sender);
	if (request.has_alternate & 1)
		put_path(body + 96, sender);
	memcpy(body + 140, request.data, 92);
}

static void look_at(struct ucm_id id)
{
	__u8 reply[512] = {};

	for (__u32 option = 0; option <= RDMA_USER_CM_QUERY_GID; option++) {
		ucm_query(id, option, reply, sizeof(reply));
		examine_reply(reply, sizeof(reply));
	}
	ucm_query_route(id, (void *)reply);
	examine_reply(reply, sizeof(reply));
	ucm_init_qp_attr(id, UCM_QPS_RTR, (void *)reply);
	examine_reply(reply, sizeof(reply));
}

/* Refuses the requests that have reached a program, and says whether there were any. */
static bool answer_requests(void)
{
	struct rdma_ucm_event_resp event;
	bool any = false;

	while (!ucm_get_event(listeners, &event, 0)) {
		struct ucm_id id = { listeners, event.id };

		examine_reply(&event, sizeof(event));
		if (event.event != UCM_CONNECT_REQUEST)
			continue;
		look_at(id);
		must(ucm_destroy(id, NULL));
		any = true;
	}
	return any;
}

static void send_request(const struct step *step)
{
	const struct sender *sender = &senders[!!(step->variant & VARIANT_ROCE)];
	struct {
		struct ib_user_mad_hdr header;
		__u8 mad[MAD_SIZE];
	} packet = {
		.header = {
			.id = sender->agent, .qpn = htobe32(1), .qkey = htobe32(GSI_QKEY),
			.lid = htobe16(sender->peer_lid), .hop_limit = 64, .gid_index = 1,
			.grh_present = !!(step->variant & VARIANT_ROCE),
		},
	};
	union ucm_addr gid = ucm_ip(sender->peer_gid, 0);

	put_host(packet.header.gid, &gid);
	put_request(packet.mad, step, sender);
	if (write(sender->fd, &packet, sizeof(packet)) < 0)
		err(1, "sending from %s", sender->device);
}

static bool wire_run(const struct step *step)
{
	send_request(step);
	return kcov_await_request() && answer_requests();
}

/* One packet without a route stops rxe for good, and no program may cause that. */
static void check_roce(void)
{
	struct request request = {
		.service_id = htobe64(RDMA_PS_TCP << 16 | FIRST_PORT), .pkey = 0xffff,
		.data = { 0, 0x40, [16] = 10, 77, 0, 1, [32] = 10, 77, 0, 1 },
	};
	struct step step = { .variant = VARIANT_ROCE };
	struct pollfd file = { .fd = listeners, .events = POLLIN };

	memcpy(step.data, &request, sizeof(request));
	send_request(&step);
	if (poll(&file, 1, PATIENCE_MS) != 1)
		complain("rxe no longer carries requests");
	answer_requests();
}

static void wire_tidy(void)
{
	static unsigned int programs;

	answer_requests();
	if (!(++programs % 16))
		check_roce();
}

const struct target_ops wire_target = {
	"requests from the wire", wire_open, wire_invent, wire_run, wire_tidy,
};
