// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser route and hawser addresses: what the kernel would choose. */
#include <linux/rtnetlink.h>
#include <string.h>

#include "rule.h"

#define PORT_TEMPLATE \
	"< interface {interface}>< device {device}></{device_port}>< transport {transport}>" \
	"< gid {gid}>< gid-index {gid_index}>< roce-version {roce_version}>< mtu {mtu}>" \
	RULES_TEMPLATE "< reason {reason}>< ({error})>\n" EXPLANATION_TEMPLATE \
	"<    Note: {note}\n>"

/* Whom the rules are asked about, if not this process. */
struct route_owner {
	const char *name;
	int64_t uid;	/* or -1 */
};

/* A name with a user id is a program's, and otherwise a module's. */
static void route_put_owner(struct nlmsghdr *request, const struct route_owner *owner)
{
	if (owner->uid >= 0)
		mnl_attr_put_u32(request, HAWSER_A_UID, owner->uid);
	if (owner->name)
		mnl_attr_put_strz(request, owner->uid >= 0 ? HAWSER_A_COMM : HAWSER_A_MODULE,
				  owner->name);
}

static json_object *route_ask(const union address *local, const union address *peer,
			      unsigned int ifindex, const struct route_owner *owner)
{
	struct nlmsghdr *request = kernel_request(HAWSER_CMD_ROUTE);
	json_object *answer;

	if (owner)
		route_put_owner(request, owner);
	if (local)
		address_put(request, HAWSER_A_LOCAL, local);
	if (peer)
		address_put(request, HAWSER_A_PEER, peer);
	if (ifindex)
		mnl_attr_put_u32(request, HAWSER_A_IFINDEX, ifindex);
	answer = kernel_ask(request);
	explain(answer);
	return answer;
}

static bool lacks_scope(const union address *address)
{
	return address->sa.sa_family == AF_INET6 &&
	       IN6_IS_ADDR_LINKLOCAL(&address->in6.sin6_addr) && !address->in6.sin6_scope_id;
}

/* The answer's second address is the gateway, except with one reason. */
static const char *route_template(const json_object *answer)
{
	if (!strcmp(record_text(answer, "reason") ?: "", "address-tentative"))
		return "{peer:host}< from {local:host}>" PORT_TEMPLATE;
	return "{peer:host}< from {local:host}>< via {other:host}>" PORT_TEMPLATE;
}

int cmd_route(char **words)
{
	struct route_owner owner = { .uid = -1 };
	union address peer, local = {};
	struct pattern pattern;
	unsigned int ifindex = 0;
	json_object *answer;
	int status;

	if (*words && word_is(*words, "get"))
		words++;
	if (!*words)
		errx(EXIT_USAGE, "route needs a destination address");
	address_parse(*words, &peer);
	address_parse_pattern(*words++, &pattern);

	for (; *words; words += 2) {
		if (word_is(*words, "from")) {
			address_parse(word_value(words), &local);
			if (local.sa.sa_family != peer.sa.sa_family)
				word_refuse(words[1], "not of the destination's address family");
		} else if (word_is(*words, "interface") || word_is(*words, "dev") ||
			   word_is(*words, "oif") || word_is(*words, "vrf")) {
			ifindex = word_interface(word_value(words));
		} else if (word_is(*words, "port")) {
			pattern.port = word_number(word_value(words), UINT16_MAX,
						   "not a port from 0 to 65535");
		} else if (word_is(*words, "uid")) {
			owner.uid = word_number(word_value(words), UINT32_MAX - 1, "not a user id");
		} else if (word_is(*words, "owner")) {
			owner.name = word_value(words);
			if (strlen(owner.name) >= HAWSER_RULE_OWNER_SIZE)
				word_refuse(owner.name, "the name is too long");
		} else {
			word_refuse(*words,
				    "only from, interface, port, owner and uid follow a destination");
		}
	}
	/* The port is at the same place in both families. */
	peer.in.sin_port = htons(pattern.port > 0 ? pattern.port : 0);

	answer = route_ask(local.sa.sa_family ? &local : NULL, &peer, ifindex, &owner);
	output_record(answer, route_template(answer));
	status = record_get(answer, "reason") ? EXIT_NEGATIVE : EXIT_OK;
	if (!status && !ifindex && !local.sa.sa_family && lacks_scope(&peer))
		warnx("without a %%scope, a link-local address gets whichever link comes first");
	json_object_put(answer);
	return status;
}

static bool addresses_read(const struct nlmsghdr *message, union address *address)
{
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *attr, *own = NULL;

	/* Where both are given, IFA_ADDRESS is the far end of a point-to-point link. */
	mnl_attr_for_each(attr, message, sizeof(*header))
		if (mnl_attr_get_type(attr) == IFA_LOCAL ||
		    (mnl_attr_get_type(attr) == IFA_ADDRESS && !own))
			own = attr;
	if (!own)
		return false;

	memset(address, 0, sizeof(*address));
	address->sa.sa_family = header->ifa_family;
	if (header->ifa_family == AF_INET) {
		address->in.sin_addr.s_addr = mnl_attr_get_u32(own);
		return ntohl(address->in.sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET;
	}
	if (header->ifa_family != AF_INET6)
		return false;
	memcpy(&address->in6.sin6_addr, mnl_attr_get_payload(own), sizeof(struct in6_addr));
	if (IN6_IS_ADDR_LINKLOCAL(&address->in6.sin6_addr))
		address->in6.sin6_scope_id = header->ifa_index;
	return !IN6_IS_ADDR_LOOPBACK(&address->in6.sin6_addr);
}

static void addresses_one(const struct nlmsghdr *message, void *context)
{
	const bool *all = context;
	union address address;
	json_object *answer;

	if (!addresses_read(message, &address))
		return;
	answer = route_ask(&address, NULL, 0, NULL);
	if (*all || !record_get(answer, "reason"))
		output_item(answer, "{local:host}" PORT_TEMPLATE);
	json_object_put(answer);
}

int cmd_addresses(char **words)
{
	struct {
		struct nlmsghdr header;
		struct ifaddrmsg body;
	} request = {
		.header.nlmsg_len = sizeof(request),
		.header.nlmsg_type = RTM_GETADDR,
		.header.nlmsg_flags = NLM_F_DUMP,
	};
	bool all = *words && word_is(*words, "all");
	struct mnl_socket *socket;
	int status;

	if (words[all])
		word_refuse(words[all], "addresses takes only the word \"all\"");

	/* Say that Hawser is not loaded even if there is no address to ask about. */
	kernel_request(HAWSER_CMD_ROUTE);

	socket = netlink_open(NETLINK_ROUTE);
	status = netlink_talk(socket, &request.header, addresses_one, &all);
	if (status)
		errx(EXIT_SYSTEM, "cannot list the addresses: %s", strerror(-status));
	mnl_socket_close(socket);

	if (!output_end() && !output_json && !all)
		warnx("RDMA can use no address here; \"hawser addresses all\" says why");
	return EXIT_OK;
}
