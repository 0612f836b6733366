// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A family's notifications. They have a socket of their own, so requests can go on meanwhile. */
#include <errno.h>
#include <linux/genetlink.h>
#include <linux/sock_diag.h>
#include <poll.h>

#include "hawser.h"

#define BUFFER_SIZE (4 << 20)

static struct {
	struct mnl_socket *socket;
	bool overrun;		/* the socket drops everything until it has been emptied */
	uint32_t queued;	/* bytes in it when we last looked */
	uint32_t drops;		/* those that have been reported */
} listener;

struct following {
	const struct kernel_family *family;
	netlink_reader *reader;
	void *context;
	bool unloaded;
};

static void listener_join(uint32_t group)
{
	if (mnl_socket_setsockopt(listener.socket, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)))
		kernel_check(-errno);
}

/* The socket hears of families that come and go. */
static void listener_open(void)
{
	int size = BUFFER_SIZE, fd;

	if (listener.socket)
		mnl_socket_close(listener.socket);
	listener = (typeof(listener)){ .socket = netlink_open(NETLINK_GENERIC) };

	fd = mnl_socket_get_fd(listener.socket);
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	/* The controller's group has the number of its family. */
	listener_join(GENL_ID_CTRL);
}

/* Returns once the family exists, with its numbers filled in. */
void follow_await(struct kernel_family *family)
{
	listener_open();
	while (!kernel_find(family))
		netlink_receive(listener.socket, NULL, NULL);
}

void follow_join(const struct kernel_family *family)
{
	if (!family->group)
		errx(EXIT_NOT_LOADED, "the loaded %s is too old for this; load the new one",
		     family->module);
	listener_open();
	listener_join(family->group);
}

static void follow_read(const struct nlmsghdr *message, void *context)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);
	struct following *following = context;
	const struct nlattr *attr;

	if (message->nlmsg_type != GENL_ID_CTRL) {
		following->reader(message, following->context);
		return;
	}
	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (header->cmd == CTRL_CMD_DELFAMILY &&
		    mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID &&
		    mnl_attr_get_u16(attr) == following->family->id)
			following->unloaded = true;
}

/* The gap lies behind all that was queued, so its size is known only when that has been read. */
static uint32_t follow_count_drops(void)
{
	uint32_t info[SK_MEMINFO_VARS], reported = listener.drops;
	socklen_t size = sizeof(info);
	bool draining;

	if (getsockopt(mnl_socket_get_fd(listener.socket), SOL_SOCKET, SO_MEMINFO, info, &size))
		kernel_check(-errno);

	draining = info[SK_MEMINFO_RMEM_ALLOC] && info[SK_MEMINFO_RMEM_ALLOC] < listener.queued;
	listener.queued = info[SK_MEMINFO_RMEM_ALLOC];
	listener.overrun = listener.queued;
	if (!draining)
		listener.drops = info[SK_MEMINFO_DROPS];
	return listener.drops - reported;
}

static bool follow_is_stale(const struct kernel_family *family)
{
	struct kernel_family now = *family;

	return !kernel_find(&now) || now.id != family->id;
}

/*
 * Gives @reader the next notification, unless none comes within @timeout_ms; -1 is for ever.
 * @lost is set to the number that the socket had no room for just after that one.
 * Returns false once the module has gone: were it loaded again, we would not be in its group.
 */
bool follow_next(const struct kernel_family *family, int timeout_ms, netlink_reader *reader,
		 void *context, uint32_t *lost)
{
	struct pollfd ready = { .fd = mnl_socket_get_fd(listener.socket), .events = POLLIN };
	struct following following = { family, reader, context, false };
	int status;

	*lost = 0;
	if (timeout_ms >= 0 && poll(&ready, 1, timeout_ms) <= 0)
		return true;

	status = netlink_receive(listener.socket, follow_read, &following);
	if (status == -ENOBUFS) {
		listener.overrun = true;
		listener.queued = UINT32_MAX;
	} else if (status < 0) {
		kernel_check(status);
	}
	if (listener.overrun)
		*lost = follow_count_drops();

	/* The news of the unloading may be among what was lost. */
	return !following.unloaded && !(*lost && follow_is_stale(family));
}
