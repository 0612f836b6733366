/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An iWARP offload device with no wire: a test reads its log and plays the peer. */
#ifndef IWTEST_H
#define IWTEST_H

#include <rdma/iw_cm.h>

extern const struct ib_device_ops iwtest_script_ops;

__printf(1, 2) void iwtest_log(const char *format, ...);
void iwtest_script_init(void);
void iwtest_script_exit(void);

#endif
