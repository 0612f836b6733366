// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and unloading iw_cm.ko. */

#include <linux/module.h>
#include <linux/sysctl.h>

#include "mapper.h"
#include "port.h"

struct workqueue_struct *iwcm_deliver_queue;
struct workqueue_struct *iwcm_chore_queue;
int iwcm_default_backlog = 256;

static struct ctl_table_header *iwcm_sysctl_header;
static struct ctl_table iwcm_sysctls[] = {
	{
		.procname = "default_backlog",
		.mode = 0644,
		.proc_handler = proc_dointvec_minmax,
		.data = &iwcm_default_backlog,
		.maxlen = sizeof(iwcm_default_backlog),
		.extra1 = SYSCTL_ONE,
	},
};

static int __init iwcm_module_init(void)
{
	const unsigned int flags = WQ_UNBOUND | WQ_MEM_RECLAIM;
	int err = -ENOMEM;

	/*
	 * Storage reconnects through these when memory is short. A handler may
	 * wait for a chore, so each needs a rescuer of its own.
	 */
	iwcm_deliver_queue = alloc_workqueue("iw_cm", flags, WQ_MAX_ACTIVE);
	if (!iwcm_deliver_queue)
		return err;
	iwcm_chore_queue = alloc_workqueue("iw_cm_chores", flags, WQ_MAX_ACTIVE);
	if (!iwcm_chore_queue)
		goto free_deliver_queue;
	err = iwcm_reserve_init();
	if (err)
		goto free_chore_queue;
	err = iwcm_peers_init();
	if (err)
		goto exit_reserve;
	iwcm_sysctl_header = register_net_sysctl(&init_net, "net/iw_cm", iwcm_sysctls);
	if (!iwcm_sysctl_header) {
		err = -ENOMEM;
		goto exit_peers;
	}
	iwcm_receive_init();
	return 0;

exit_peers:
	iwcm_peers_exit();
exit_reserve:
	iwcm_reserve_exit();
free_chore_queue:
	destroy_workqueue(iwcm_chore_queue);
free_deliver_queue:
	destroy_workqueue(iwcm_deliver_queue);
	return err;
}

static void __exit iwcm_module_exit(void)
{
	iwcm_receive_exit();
	unregister_net_sysctl_table(iwcm_sysctl_header);
	destroy_workqueue(iwcm_deliver_queue);
	destroy_workqueue(iwcm_chore_queue);
	iwcm_mapper_exit();
	iwcm_peers_exit();
	iwcm_reserve_exit();
	/* A provider may still be returning from the last rem_ref(). */
	synchronize_rcu_tasks();
}

module_init(iwcm_module_init);
module_exit(iwcm_module_exit);

MODULE_DESCRIPTION("Hawser iWARP connection manager");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(HAWSER_VERSION);
