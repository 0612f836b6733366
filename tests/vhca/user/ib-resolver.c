// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Stands in for ibacm as the kernel's local service:
 *
 *	ib-resolver GID [LID PEER_LID INBOUND_LID OUTBOUND_LID]
 *
 * Every IP address is at GID. Path queries go on to the subnet administrator,
 * unless LIDs are given: then each gets a primary, inbound and outbound record.
 * Prints "ready" once it listens.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/netlink.h>
#include <rdma/ib_user_sa.h>
#include <rdma/rdma_netlink.h>

#define EXACTLY(value)	(2 << 6 | (value))
#define REVERSIBLE	0x80

enum { LID, PEER_LID, INBOUND_LID, OUTBOUND_LID, LIDS };

struct message {
	struct nlmsghdr header;
	char body[1024];
};

struct path_record {
	__be64 service_id;
	struct in6_addr dgid, sgid;
	__be16 dlid, slid;
	__be32 flow_and_hops;
	__u8 traffic_class, reversible;
	__be16 pkey, qos_and_sl;
	__u8 mtu, rate, lifetime, rest[7];
};

static void put(struct message *message, int type, const void *data, size_t len)
{
	struct nlattr *attr = (void *)message + message->header.nlmsg_len;

	attr->nla_type = type;
	attr->nla_len = NLA_HDRLEN + len;
	memcpy(attr + 1, data, len);
	message->header.nlmsg_len += NLA_ALIGN(attr->nla_len);
}

static void put_path(struct message *reply, struct path_record *path, int flags,
		     int slid, int dlid)
{
	struct ib_path_rec_data data = { .flags = IB_PATH_PRIMARY | flags };

	path->slid = htons(slid);
	path->dlid = htons(dlid);
	memcpy(data.path_rec, path, sizeof(data.path_rec));
	put(reply, LS_NLA_TYPE_PATH_RECORD, &data, sizeof(data));
}

static void answer_path(const struct message *request, struct message *reply,
			const int *lids)
{
	const void *at = request->body + NLMSG_ALIGN(sizeof(struct rdma_ls_resolve_header));
	const void *end = (const void *)request + request->header.nlmsg_len;
	struct path_record path = {
		/* ib_cm uses the inbound record only on a routed path. */
		.flow_and_hops = htonl(2),
		.reversible = REVERSIBLE,
		.pkey = htons(0xffff),
		.mtu = EXACTLY(4),
		.rate = EXACTLY(3),
		.lifetime = EXACTLY(18),
	};

	while (at < end) {
		const struct nlattr *attr = at;

		if ((attr->nla_type & RDMA_NLA_TYPE_MASK) == LS_NLA_TYPE_DGID)
			memcpy(&path.dgid, attr + 1, sizeof(path.dgid));
		if ((attr->nla_type & RDMA_NLA_TYPE_MASK) == LS_NLA_TYPE_SGID)
			memcpy(&path.sgid, attr + 1, sizeof(path.sgid));
		at += NLA_ALIGN(attr->nla_len);
	}
	put_path(reply, &path, IB_PATH_GMP | IB_PATH_BIDIRECTIONAL, lids[LID],
		 lids[PEER_LID]);
	put_path(reply, &path, IB_PATH_INBOUND, lids[PEER_LID], lids[INBOUND_LID]);
	put_path(reply, &path, IB_PATH_OUTBOUND, lids[LID], lids[OUTBOUND_LID]);
}

int main(int argc, char **argv)
{
	struct sockaddr_nl group = {
		.nl_family = AF_NETLINK,
		.nl_groups = 1 << (RDMA_NL_GROUP_LS - 1),
	};
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
	struct message request, reply;
	int lids[LIDS] = {};
	struct in6_addr gid;

	if ((argc != 2 && argc != 2 + LIDS) || inet_pton(AF_INET6, argv[1], &gid) != 1)
		errx(2, "usage: GID [LID PEER_LID INBOUND_LID OUTBOUND_LID]");
	for (int n = 2; n < argc; n++)
		lids[n - 2] = strtol(argv[n], NULL, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&group, sizeof(group)))
		err(1, "netlink");
	puts("ready");
	fflush(stdout);

	while (recv(fd, &request, sizeof(request), 0) > 0) {
		if (RDMA_NL_GET_CLIENT(request.header.nlmsg_type) != RDMA_NL_LS)
			continue;
		reply.header = (struct nlmsghdr){
			.nlmsg_len = NLMSG_HDRLEN,
			.nlmsg_type = request.header.nlmsg_type,
			.nlmsg_seq = request.header.nlmsg_seq,
		};
		if (RDMA_NL_GET_OP(request.header.nlmsg_type) == RDMA_NL_LS_OP_IP_RESOLVE)
			put(&reply, LS_NLA_TYPE_DGID, &gid, sizeof(gid));
		else if (lids[LID])
			answer_path(&request, &reply, lids);
		else
			reply.header.nlmsg_flags = RDMA_NL_LS_F_ERR;
		if (send(fd, &reply, reply.header.nlmsg_len, 0) < 0)
			break;
	}
	err(1, "netlink");
}
