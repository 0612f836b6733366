// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Addresses as people type them, and as the kernel sends them. */
#include <arpa/inet.h>
#include <endian.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "hawser.h"

#define IPV6_BITS	128
#define IPV4_BITS	32

/* The kernel's struct sockaddr_ib, which is in none of its user API headers. */
struct gid_address {
	unsigned short family;
	uint16_t pkey;
	uint32_t flowinfo;
	struct in6_addr gid;
	uint64_t service_id;
	uint64_t service_id_mask;
	uint64_t scope_id;
};

/* Ends @text at @separator, and returns what followed it or NULL. */
static char *cut(char *text, char separator)
{
	char *rest = strchr(text, separator);

	if (rest)
		*rest++ = '\0';
	return rest;
}

static bool host_parse(const char *host, union address *address)
{
	if (inet_pton(AF_INET, host, &address->in.sin_addr) == 1)
		address->sa.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, host, &address->in6.sin6_addr) == 1)
		address->sa.sa_family = AF_INET6;
	return address->sa.sa_family;
}

/* IPv4 is mapped. */
struct in6_addr address_as_ipv6(const union address *address)
{
	struct in6_addr mapped = { .s6_addr[10] = 0xff, .s6_addr[11] = 0xff };

	if (address->sa.sa_family == AF_INET6)
		return address->in6.sin6_addr;
	mapped.s6_addr32[3] = address->in.sin_addr.s_addr;
	return mapped;
}

/* Takes HOST[%SCOPE][/BITS][:PORT]. Brackets may enclose the host, and HOST may be * or empty. */
void address_parse_pattern(const char *word, struct pattern *pattern)
{
	char *copy = allocated(strdup(word)), *host = copy, *port = NULL, *bits = NULL, *scope;
	union address *address = &pattern->address;
	bool any_host;

	*pattern = (struct pattern){ .bits = IPV6_BITS, .port = -1 };
	if (*host == '[') {
		char *rest = cut(++host, ']');

		if (!rest)
			word_refuse(word, "the closing bracket is missing");
		port = cut(rest, ':');
		bits = cut(rest, '/');
		if (*rest)
			word_refuse(word, "only /BITS and :PORT may follow the bracket");
	} else if (strchr(host, ':') == strrchr(host, ':')) {
		port = cut(host, ':');
	} else {
		/* After a scope or a prefix length, a colon can only start the port. */
		port = cut(host + strcspn(host, "%/"), ':');
	}
	bits = bits ?: cut(host, '/');
	scope = cut(host, '%');

	if (port && strcmp(port, "*"))
		pattern->port = word_number(port, UINT16_MAX, "not a port from 0 to 65535");
	any_host = !bits && !scope && (!strcmp(host, "*") || (!*host && port));
	if (!any_host && !host_parse(host, address))
		word_refuse(word, strchr(host, ':') ?
			    "not an IPv6 address; with a port, write [ADDRESS]:PORT" :
			    "not an IP address; host names are not looked up");

	if (bits) {
		unsigned int max = address->sa.sa_family == AF_INET ? IPV4_BITS : IPV6_BITS;

		pattern->bits -= max - word_number(bits, max, "not a valid prefix length");
	}
	if (scope) {
		if (address->sa.sa_family != AF_INET6 ||
		    !IN6_IS_ADDR_LINKLOCAL(&address->in6.sin6_addr))
			word_refuse(word, "only a link-local IPv6 address has a %scope");
		address->in6.sin6_scope_id = word_interface(scope);
	}
	free(copy);
}

/* One host. A port or a prefix length, as pasted from elsewhere, makes no difference. */
void address_parse(const char *word, union address *address)
{
	struct pattern pattern;

	address_parse_pattern(word, &pattern);
	if (!pattern.address.sa.sa_family)
		word_refuse(word, "an IP address is needed here");
	*address = pattern.address;
}

void address_put(struct nlmsghdr *request, uint16_t type, const union address *address)
{
	size_t len = address->sa.sa_family == AF_INET ? sizeof(address->in) : sizeof(address->in6);

	mnl_attr_put(request, type, len, address);
}

static bool prefix_equal(struct in6_addr a, struct in6_addr b, unsigned int bits)
{
	unsigned int bytes = bits / 8;

	return !memcmp(&a, &b, bytes) &&
	       (bits % 8 == 0 || !((a.s6_addr[bytes] ^ b.s6_addr[bytes]) >> (8 - bits % 8)));
}

static char *host_format(int family, const void *host, unsigned int scope)
{
	char text[INET6_ADDRSTRLEN + IF_NAMESIZE], *end;

	inet_ntop(family, host, text, INET6_ADDRSTRLEN);
	end = strchr(text, '\0');
	if (scope) {
		*end++ = '%';
		if (!if_indextoname(scope, end))
			sprintf(end, "%u", scope);
	}
	return word_escape(text, false);
}

/* @host is as address_format() gave it. */
bool address_matches(const struct pattern *pattern, const char *host, uint64_t port)
{
	const union address *wanted = &pattern->address;
	union address address = {};
	char *copy, *scope;
	bool matches;

	if (!host || (pattern->port >= 0 && port != (uint64_t)pattern->port))
		return false;
	if (!wanted->sa.sa_family)
		return true;

	copy = allocated(strdup(host));
	scope = cut(copy, '%');
	matches = host_parse(copy, &address) &&
		  prefix_equal(address_as_ipv6(&address), address_as_ipv6(wanted), pattern->bits);
	if (matches && wanted->sa.sa_family == AF_INET6 && wanted->in6.sin6_scope_id) {
		char *name = host_format(AF_INET6, &in6addr_any, wanted->in6.sin6_scope_id);

		matches = scope && !strcmp(scope, cut(name, '%'));
		free(name);
	}
	free(copy);
	return matches;
}

/* Returns the host for the caller to free, or NULL if there is none. */
char *address_format(const void *sockaddr, size_t len, unsigned int *port)
{
	union {
		union address ip;
		struct gid_address ib;
	} copy;
	const struct sockaddr_in6 *in6 = &copy.ip.in6;

	memset(&copy, 0, sizeof(copy));
	memcpy(&copy, sockaddr, len < sizeof(copy) ? len : sizeof(copy));
	*port = ntohs(copy.ip.in.sin_port);

	switch (copy.ip.sa.sa_family) {
	case AF_INET:
		return host_format(AF_INET, &copy.ip.in.sin_addr, 0);
	case AF_INET6:
		return host_format(AF_INET6, &in6->sin6_addr,
				   IN6_IS_ADDR_LINKLOCAL(&in6->sin6_addr) ? in6->sin6_scope_id : 0);
	case AF_IB:
		*port = be64toh(copy.ib.service_id) & UINT16_MAX;
		return host_format(AF_INET6, &copy.ib.gid, 0);
	default:
		return NULL;
	}
}
