/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Addresses for tests, from text. */
#ifndef KUNIT_CORE_PARSE_H
#define KUNIT_CORE_PARSE_H

#include <linux/inet.h>

#include <hawser/sockaddr.h>

/* "10.0.0.1", "fd00::1", "fe80::1%3" or, for a GID, "ib fe80::1". */
static inline union saddr parse(const char *text, u16 port)
{
	union saddr addr;
	const char *end;

	memset(&addr, 0, sizeof(addr));
	if (str_has_prefix(text, "ib ")) {
		addr.family = AF_IB;
		WARN_ON(!in6_pton(text + 3, -1, addr.ib.sib_addr.sib_raw, -1, NULL));
	} else if (strchr(text, ':')) {
		addr.family = AF_INET6;
		WARN_ON(!in6_pton(text, -1, addr.in6.sin6_addr.s6_addr, '%', &end));
		if (*end == '%')
			addr.in6.sin6_scope_id = end[1] - '0';
	} else {
		addr.family = AF_INET;
		WARN_ON(!in4_pton(text, -1, (u8 *)&addr.in.sin_addr, -1, NULL));
	}
	saddr_set_port(&addr, port);
	return addr;
}

#endif /* KUNIT_CORE_PARSE_H */
