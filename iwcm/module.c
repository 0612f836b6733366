// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Loading and unloading iw_cm.ko. */

#include <linux/module.h>

#include <hawser/sysctl.h>

#include "mapper.h"
#include "port.h"

struct workqueue_struct *iwcm_deliver_queue;
struct workqueue_struct *iwcm_deferred_queue;

static const struct net_knob iwcm_backlog_knob = {
	.name = "default_backlog", .initial = 256, .min = 1, .max = INT_MAX, .host_caps = true,
};

static unsigned int iwcm_net_id;

int iwcm_default_backlog(const struct net *net)
{
	return net_knob_read(net, iwcm_net_id, 0);
}

static int __net_init iwcm_net_init(struct net *net)
{
	return net_knobs_register(net, iwcm_net_id, "net/iw_cm", &iwcm_backlog_knob, 1);
}

static void __net_exit iwcm_net_exit(struct net *net)
{
	net_knobs_unregister(net, iwcm_net_id);
}

static struct pernet_operations iwcm_net_ops = {
	.init = iwcm_net_init,
	.exit = iwcm_net_exit,
	.id = &iwcm_net_id,
	.size = sizeof(struct net_knobs),
};

static int __init iwcm_module_init(void)
{
	const unsigned int flags = WQ_UNBOUND | WQ_MEM_RECLAIM;
	int err = -ENOMEM;

	/*
	 * Storage reconnects through these queues when memory is short. A handler
	 * may wait for deferred work, so each queue needs a rescuer of its own.
	 */
	iwcm_deliver_queue = alloc_workqueue("iw_cm", flags, WQ_MAX_ACTIVE);
	if (!iwcm_deliver_queue)
		return err;
	iwcm_deferred_queue = alloc_workqueue("iw_cm_deferred", flags, WQ_MAX_ACTIVE);
	if (!iwcm_deferred_queue)
		goto free_deliver_queue;
	err = iwcm_reserve_init();
	if (err)
		goto free_deferred_queue;
	err = iwcm_qp_init();
	if (err)
		goto exit_reserve;
	err = iwcm_peers_init();
	if (err)
		goto exit_qp;
	err = register_pernet_subsys(&iwcm_net_ops);
	if (err)
		goto exit_peers;
	iwcm_receive_init();
	return 0;

exit_peers:
	iwcm_peers_exit();
exit_qp:
	iwcm_qp_exit();
exit_reserve:
	iwcm_reserve_exit();
free_deferred_queue:
	destroy_workqueue(iwcm_deferred_queue);
free_deliver_queue:
	destroy_workqueue(iwcm_deliver_queue);
	return err;
}

static void __exit iwcm_module_exit(void)
{
	iwcm_receive_exit();
	unregister_pernet_subsys(&iwcm_net_ops);
	destroy_workqueue(iwcm_deliver_queue);
	destroy_workqueue(iwcm_deferred_queue);
	iwcm_mapper_exit();
	iwcm_peers_exit();
	iwcm_qp_exit();
	iwcm_reserve_exit();
	/* A provider may still be inside the rem_ref() that dropped the last module reference. */
	synchronize_rcu_tasks();
}

module_init(iwcm_module_init);
module_exit(iwcm_module_exit);

MODULE_DESCRIPTION("Hawser iWARP connection manager");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_VERSION(HAWSER_VERSION);
