/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_LINUX_UNALIGNED_H
#define HAWSER_COMPAT_LINUX_UNALIGNED_H

#include <compat/probed.h>

#ifdef HAVE_LINUX_UNALIGNED_H
#include_next <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#endif /* HAWSER_COMPAT_LINUX_UNALIGNED_H */
