// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * gid-resolver [GID]: stands in for the daemon that maps addresses behind an
 * IPoIB gateway. It answers every question with GID, or without one never does.
 * It goes into the background once it listens, and prints its process ID.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

int main(int argc, char **argv)
{
	struct sockaddr_nl group = {
		.nl_family = AF_NETLINK,
		.nl_groups = 1 << (RDMA_NL_GROUP_LS - 1),
	};
	struct {
		struct nlmsghdr header;
		struct nlattr attribute;
		struct in6_addr gid;
	} answer = {
		.header.nlmsg_len = sizeof(answer),
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_IP_RESOLVE),
		.attribute.nla_len = NLA_HDRLEN + sizeof(answer.gid),
		.attribute.nla_type = LS_NLA_TYPE_DGID,
	};
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
	struct nlmsghdr question;
	pid_t child;

	if (argc > 1 && inet_pton(AF_INET6, argv[1], &answer.gid) != 1)
		errx(2, "not a GID: %s", argv[1]);
	if (fd < 0 || bind(fd, (struct sockaddr *)&group, sizeof(group)))
		err(1, "RDMA netlink");

	child = fork();
	if (child < 0)
		err(1, "fork");
	if (child) {
		printf("%d\n", child);
		return 0;
	}
	close(STDOUT_FILENO);

	while (recv(fd, &question, sizeof(question), 0) > 0) {
		if (argc == 1 || question.nlmsg_type != answer.header.nlmsg_type)
			continue;
		answer.header.nlmsg_seq = question.nlmsg_seq;
		if (send(fd, &answer, sizeof(answer), 0) < 0)
			err(1, "send");
	}
	err(1, "recv");
}
