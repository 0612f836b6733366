// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Somebody else's module, built against the installed header and symbols. */
#include <linux/module.h>
#include <rdma/rdma_cm_hawser.h>

static int __init outsider_init(void)
{
	return strcmp(hawser_reason_name(HAWSER_REASON_NO_ROUTE), "no-route") ? -EINVAL : 0;
}
module_init(outsider_init);

static void __exit outsider_exit(void)
{
}
module_exit(outsider_exit);

MODULE_DESCRIPTION("Out-of-tree consumer of Hawser's extensions, for tests");
MODULE_LICENSE("Dual BSD/GPL");
