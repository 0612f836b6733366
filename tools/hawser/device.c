// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RDMA devices of this network namespace. After -n, sysfs would still show those of another. */
#include <stdlib.h>
#include <string.h>

#include <rdma/rdma_netlink.h>

#include "hawser.h"

struct search {
	char *name;
	uint64_t port;	/* 0 for any */
	bool found;
};

static void device_compare(const struct nlmsghdr *message, void *context)
{
	struct search *search = context;
	const struct nlattr *attr;
	uint32_t last_port = 0;
	bool named = false;

	mnl_attr_for_each(attr, message, 0) {
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_DEV_NAME)
			named = !strcmp(mnl_attr_get_str(attr), search->name);
		else if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_PORT_INDEX)
			last_port = mnl_attr_get_u32(attr);
	}
	search->found |= named && search->port <= last_port;
}

/* Takes NAME or NAME/PORT. */
bool device_exists(const char *name)
{
	struct nlmsghdr request = {
		.nlmsg_len = sizeof(request),
		.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET),
		.nlmsg_flags = NLM_F_DUMP,
	};
	struct mnl_socket *socket = netlink_open(NETLINK_RDMA);
	struct search search = { .name = word_unescape(name) };
	char *slash = strchr(search.name, '/');

	if (slash) {
		*slash = '\0';
		search.port = word_number(slash + 1, UINT32_MAX, "not the number of an RDMA port");
		search.port = search.port ?: UINT64_MAX;
	}
	kernel_check(netlink_talk(socket, &request, device_compare, &search));
	mnl_socket_close(socket);
	free(search.name);
	return search.found;
}
