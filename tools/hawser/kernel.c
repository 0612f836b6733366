// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hawser's generic netlink families. */
#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>
#include <unistd.h>

#include "hawser.h"

#define MONITOR_BUFFER_SIZE (4 << 20)

static struct mnl_socket *genl;
static struct kernel_family hawser = {
	.name = HAWSER_GENL_NAME, .group_name = HAWSER_GENL_MONITOR, .module = "rdma_cm",
};

struct delivery {
	record_reader *reader;
	void *context;
};

struct following {
	const struct kernel_family *family;
	netlink_reader *reader;
	void *context;
};

static struct nlmsghdr *request_start(uint16_t type, uint8_t command)
{
	static uint64_t buffer[HAWSER_KILL_MAX + 64];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = type;
	header->cmd = command;
	header->version = HAWSER_GENL_VERSION;
	return request;
}

static void read_group(const struct nlattr *group, struct kernel_family *family)
{
	const struct nlattr *attr;
	bool wanted = false;
	uint32_t id = 0;

	mnl_attr_for_each_nested(attr, group) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_NAME)
			wanted = !strcmp(mnl_attr_get_str(attr), family->group_name);
		else if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_ID)
			id = mnl_attr_get_u32(attr);
	}
	if (wanted)
		family->group = id;
}

static void read_family(const struct nlmsghdr *message, void *context)
{
	struct kernel_family *family = context;
	const struct nlattr *attr, *group;

	mnl_attr_for_each(attr, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			family->id = mnl_attr_get_u16(attr);
		else if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GROUPS)
			mnl_attr_for_each_nested(group, attr)
				read_group(group, family);
	}
}

/* Ends the program unless @status is 0. */
void kernel_check(int status)
{
	if (status == -EPERM)
		errx(EXIT_SYSTEM, "this needs CAP_NET_ADMIN over the network namespace");
	if (status)
		errx(EXIT_SYSTEM, "the kernel answered: %s", strerror(-status));
}

/* False if the family does not exist in this network namespace. */
bool kernel_find(struct kernel_family *family)
{
	struct nlmsghdr *request = request_start(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	int status;

	genl = genl ?: netlink_open(NETLINK_GENERIC);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, family->name);
	status = netlink_talk(genl, request, read_family, family);
	if (status != -ENOENT)
		kernel_check(status);
	return !status;
}

static void kernel_open(void)
{
	if (!hawser.id && !kernel_find(&hawser))
		errx(EXIT_NOT_LOADED, "%s", access("/sys/module/rdma_cm", F_OK) ?
		     "rdma_cm is not loaded" :
		     "the loaded rdma_cm is the stock module, not Hawser's");
}

/* Valid until the next request. */
struct nlmsghdr *kernel_request_of(const struct kernel_family *family, uint8_t command)
{
	return request_start(family->id, command);
}

struct nlmsghdr *kernel_request(enum hawser_command command)
{
	kernel_open();
	return kernel_request_of(&hawser, command);
}

/* Returns 0 or a negative errno. @reader may be NULL if only an acknowledgment is due. */
int kernel_try(struct nlmsghdr *request, netlink_reader *reader, void *context)
{
	return netlink_talk(genl, request, reader, context);
}

static void keep(const struct nlmsghdr *message, void *context)
{
	json_object **record = context;

	json_object_put(*record);
	*record = record_parse(message);
}

/* Returns the reply, for the caller to put. */
json_object *kernel_ask(struct nlmsghdr *request)
{
	json_object *record = allocated(json_object_new_object());

	kernel_check(netlink_talk(genl, request, keep, &record));
	return record;
}

static void deliver(const struct nlmsghdr *message, void *context)
{
	const struct delivery *delivery = context;
	json_object *record = record_parse(message);

	delivery->reader(record, delivery->context);
	json_object_put(record);
}

void kernel_dump(enum hawser_command command, record_reader *reader, void *context)
{
	struct nlmsghdr *request = kernel_request(command);
	struct delivery delivery = { reader, context };

	request->nlmsg_flags = NLM_F_DUMP;
	kernel_check(netlink_talk(genl, request, deliver, &delivery));
}

static void kernel_join(uint32_t group)
{
	if (mnl_socket_setsockopt(genl, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)))
		kernel_check(-errno);
}

void kernel_subscribe(const struct kernel_family *family)
{
	int size = MONITOR_BUFFER_SIZE, fd = mnl_socket_get_fd(genl);

	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	/* The controller's group has the number of its family. */
	kernel_join(GENL_ID_CTRL);
	kernel_join(family->group);
}

/* Were the module loaded again, we would no longer be in its group. */
static void read_unless_unloaded(const struct nlmsghdr *message, void *context)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);
	const struct following *following = context;
	const struct nlattr *attr;

	if (message->nlmsg_type != GENL_ID_CTRL) {
		following->reader(message, following->context);
		return;
	}
	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (header->cmd == CTRL_CMD_DELFAMILY &&
		    mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID &&
		    mnl_attr_get_u16(attr) == following->family->id)
			errx(EXIT_NOT_LOADED, "%s was unloaded", following->family->module);
}

/* Reads notifications, and returns only when the socket has lost some. */
void kernel_follow(const struct kernel_family *family, netlink_reader *reader, void *context)
{
	struct following following = { family, reader, context };
	int status;

	while ((status = netlink_talk(genl, NULL, read_unless_unloaded, &following)) != -ENOBUFS)
		kernel_check(status);
}

void kernel_monitor(record_reader *reader, void *context)
{
	struct delivery delivery = { reader, context };

	kernel_open();
	kernel_subscribe(&hawser);
	for (;;) {
		kernel_follow(&hawser, deliver, &delivery);
		warnx("events came faster than they were read, and some were lost");
	}
}
