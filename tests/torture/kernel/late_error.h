/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef TORTURE_LATE_ERROR_H
#define TORTURE_LATE_ERROR_H

#include <linux/fs.h>

extern const struct file_operations late_error_fops;

#endif
