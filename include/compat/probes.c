// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each PROBE_X is compiled alone against the target kernel, and defines HAVE_X
 * in <compat/probed.h> if that succeeds. Each says which of Debian's kernels
 * have the feature. compat.mk finds them by their #ifdef lines.
 */

/* All of them. Without it, a broken compiler would read as "no features". */
#ifdef PROBE_COMPILER
#include <linux/module.h>
#include <rdma/rdma_cm.h>
#endif

/* All of them, but not 6.1 as first released. We cannot do without. */
#ifdef PROBE_GUARDS
#include <linux/mutex.h>
#include <linux/rcupdate.h>

void probe(struct mutex *mutex)
{
	guard(rcu)();
	scoped_guard(mutex, mutex)
		return;
}
#endif

/* All of them, but not el9 or Ubuntu's 6.8. */
#ifdef PROBE_FREE_FPUT
#include <linux/file.h>

void probe(void)
{
	struct file *file __free(fput) = fget(0);
}
#endif

/* All of them, but not el9. */
#ifdef PROBE_DRIVER_ERDMA
#include <rdma/ib_user_ioctl_verbs.h>

int probe = RDMA_DRIVER_ERDMA;
#endif

/* 6.12, 7.3 */
#ifdef PROBE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#endif

/* 6.12, 7.3 */
#ifdef PROBE_NSPROXY_REFCOUNT
#include <linux/nsproxy.h>

static_assert(__same_type(((struct nsproxy *)0)->count, refcount_t));
#endif

/* 6.12, 7.3 */
#ifdef PROBE_SIZED_SYSCTL_TABLES
#include <net/net_namespace.h>

void *probe = register_net_sysctl_sz;
#endif

/* 6.12, 7.3 */
#ifdef PROBE_ASSIGN_STR_BY_NAME
#include <linux/stringify.h>
#include <trace/stages/stage6_event_callback.h>

const char *probe = __stringify(__assign_str(name));
#endif

/* 6.12, 7.3 */
#ifdef PROBE_IB_DEVICE_GET_NETDEV
#include <rdma/ib_verbs.h>

void *probe = ib_device_get_netdev;
#endif

/* 6.12, 7.3 */
#ifdef PROBE_UNSIGNED_PATH_COUNT
#include <rdma/ib_sa.h>

int probe(void (*callback)(int, struct sa_path_rec *, unsigned int, void *))
{
	return ib_sa_path_rec_get(NULL, NULL, 0, NULL, 0, 0, 0, callback, NULL, NULL);
}
#endif

/* 6.12, 7.3 */
#ifdef PROBE_GENL_BIND
#include <net/genetlink.h>

struct genl_family probe = { .bind = NULL };
#endif

/* 6.1, 6.12 */
#ifdef PROBE_IPV6_STUB
#include <net/ipv6_stubs.h>
#endif

/* 6.1, 6.12 */
#ifdef PROBE_RDMA_RES_TO_ID
#include <rdma/rdma_cm.h>

void *probe = rdma_res_to_id;
#endif

/* 6.1, 6.12 */
#ifdef PROBE_BARE_SYMBOL_NAMESPACES
#include <linux/module.h>

MODULE_IMPORT_NS(PROBE);
#endif

/* 7.3 */
#ifdef PROBE_SOCKADDR_UNSIZED
#include <linux/socket.h>

struct sockaddr_unsized probe;
#endif

/* 7.3 */
#ifdef PROBE_IB_PREPARE_CM_MRA
#include <rdma/ib_cm.h>

void *probe = ib_prepare_cm_mra;
#endif

/* 7.3 */
#ifdef PROBE_RESTRICT_NODE_TYPE
#include <rdma/rdma_cm.h>

void *probe = rdma_restrict_node_type;
#endif

/* 7.3. With it came two commands and four events. */
#ifdef PROBE_IB_SERVICE
#include <rdma/rdma_cm.h>

void *probe = rdma_resolve_ib_service;
#endif

/* 7.3. rxe was given a socket in each namespace, and this operation to release it. */
#ifdef PROBE_RXE_NETNS
#include <rdma/rdma_netlink.h>

struct rdma_link_ops probe = { .dellink = NULL };
#endif

/* The rest are for tests/fixtures/compat.h. */

/* 6.12, 7.3 */
#ifdef PROBE_LINUX_HEX_H
#include <linux/hex.h>
#endif

/* 6.12, 7.3 */
#ifdef PROBE_CREATE_CQ_BUNDLE
#include <rdma/ib_verbs.h>

int probe(const struct ib_device_ops *ops, struct uverbs_attr_bundle *bundle)
{
	return ops->create_cq(NULL, NULL, bundle);
}
#endif

/* 7.3 */
#ifdef PROBE_REG_MR_DMAH
#include <rdma/ib_verbs.h>

void *probe(const struct ib_device_ops *ops, struct ib_dmah *dmah)
{
	return ops->reg_user_mr(NULL, 0, 0, 0, 0, dmah, NULL);
}
#endif

/* 7.3 */
#ifdef PROBE_WQ_PERCPU
#include <linux/workqueue.h>

int probe = WQ_PERCPU;
#endif
