// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hawser's generic netlink families. */
#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>
#include <unistd.h>

#include "hawser.h"

static struct mnl_socket *genl;
static struct kernel_family hawser = {
	.name = HAWSER_GENL_NAME, .group_name = HAWSER_GENL_MONITOR, .module = "rdma_cm",
};

struct delivery {
	record_reader *reader;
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
		errx(EXIT_SYSTEM, "this needs CAP_NET_ADMIN %s network namespace",
		     all_netns ? "in the initial" : "over the");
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

/* Asks afresh, so that later requests also reach a module that has been loaded again. */
bool kernel_is_loaded(void)
{
	return kernel_find(&hawser);
}

static void kernel_open(void)
{
	if (!hawser.id && !kernel_is_loaded())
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

static int kernel_try_dump(enum hawser_command command, record_reader *reader, void *context)
{
	struct nlmsghdr *request = kernel_request(command);
	struct delivery delivery = { reader, context };

	request->nlmsg_flags = NLM_F_DUMP;
	if (all_netns)
		mnl_attr_put(request, HAWSER_A_ALL_NETNS, 0, "");
	return netlink_talk(genl, request, deliver, &delivery);
}

void kernel_dump(enum hawser_command command, record_reader *reader, void *context)
{
	kernel_check(kernel_try_dump(command, reader, context));
}

static void collect(json_object *record, void *array)
{
	if (json_object_array_add(array, json_object_get(record)))
		allocated(NULL);
}

/*
 * Returns a short dump as an array, for the caller to put. It is empty if the module is too
 * old to have it, as after an upgrade and before the next boot.
 */
json_object *kernel_collect(enum hawser_command command)
{
	json_object *array = allocated(json_object_new_array());
	int status = kernel_try_dump(command, collect, array);

	if (status != -EOPNOTSUPP || all_netns)
		kernel_check(status);
	return array;
}
