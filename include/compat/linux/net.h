/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_LINUX_NET_H
#define HAWSER_COMPAT_LINUX_NET_H

#include <compat/probed.h>
#include_next <linux/net.h>

#ifndef HAVE_SOCKADDR_UNSIZED
#define sockaddr_unsized sockaddr
#endif

#endif /* HAWSER_COMPAT_LINUX_NET_H */
