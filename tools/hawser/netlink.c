// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One request and its replies, on any netlink bus. */
#include <errno.h>
#include <stdlib.h>

#include "hawser.h"

/* Room for the longest reply, that to HAWSER_CMD_KILL. */
#define REPLY_SIZE (2 * HAWSER_KILL_MAX * sizeof(uint64_t))

char netlink_complaint[256];

struct mnl_socket *netlink_open(int bus)
{
	struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
	int on = 1;

	if (!socket || mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) ||
	    mnl_socket_setsockopt(socket, NETLINK_CAP_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(socket, NETLINK_EXT_ACK, &on, sizeof(on)))
		err(EXIT_SYSTEM, "cannot open a netlink socket");
	return socket;
}

/* With NETLINK_CAP_ACK, the attributes follow the error directly. */
static void netlink_note_complaint(const struct nlmsghdr *message)
{
	const struct nlattr *attr;

	if (!(message->nlmsg_flags & NLM_F_ACK_TLVS))
		return;
	mnl_attr_for_each(attr, message, sizeof(struct nlmsgerr))
		if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG)
			snprintf(netlink_complaint, sizeof(netlink_complaint), "%.*s",
				 mnl_attr_get_payload_len(attr), mnl_attr_get_str(attr));
}

/* Returns 1 while more is to come, and then 0 or a negative errno. */
static int netlink_read(const struct nlmsghdr *message, int len, netlink_reader *reader,
			void *context)
{
	for (; mnl_nlmsg_ok(message, len); message = mnl_nlmsg_next(message, &len)) {
		const int *status = mnl_nlmsg_get_payload(message);

		if (message->nlmsg_type == NLMSG_ERROR)
			netlink_note_complaint(message);
		if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
			return mnl_nlmsg_get_payload_len(message) < sizeof(*status) ? -EBADMSG :
										      *status;
		if (message->nlmsg_type >= NLMSG_MIN_TYPE && reader)
			reader(message, context);
	}
	return 1;
}

/* Reads one datagram. Returns 1 while more is to come, and then 0 or a negative errno. */
int netlink_receive(struct mnl_socket *socket, netlink_reader *reader, void *context)
{
	/* A reader may itself ask the kernel, so the buffer cannot be static. */
	void *buffer = allocated(malloc(REPLY_SIZE));
	ssize_t len = mnl_socket_recvfrom(socket, buffer, REPLY_SIZE);
	int status = len < 0 ? -errno : netlink_read(buffer, len, reader, context);

	free(buffer);
	return status == -EINTR ? 1 : status;
}

/* Returns 0 or a negative errno. */
int netlink_talk(struct mnl_socket *socket, struct nlmsghdr *request, netlink_reader *reader,
		 void *context)
{
	int status;

	*netlink_complaint = '\0';
	request->nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
		return -errno;

	do {
		status = netlink_receive(socket, reader, context);
	} while (status > 0);
	return status;
}
