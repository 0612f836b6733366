/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_LINUX_FILE_H
#define HAWSER_COMPAT_LINUX_FILE_H

#include <compat/probed.h>
#include_next <linux/file.h>

#ifndef HAVE_FREE_FPUT
#include <linux/cleanup.h>
#include <linux/err.h>

DEFINE_FREE(fput, struct file *, if (!IS_ERR_OR_NULL(_T)) fput(_T))
#endif

#endif /* HAWSER_COMPAT_LINUX_FILE_H */
