// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tells the ids on a bond when a failover has changed its link address. */
#include <linux/netdevice.h>

#include "failover.h"
#include "mailbox.h"

bool cma_failover_open_mail(struct cma_id *id, struct rdma_cm_event *event)
{
	const struct rdma_dev_addr *link = cma_link(&id->ep);
	struct net_device *bond;

	if (!cma_state_takes_advice(id->state))
		return false;
	/* Until it accepts, svcrdma would take the id for its listener. */
	if (id->state == CMA_REQUESTED && !id->owner.task)
		return false;

	event->event = RDMA_CM_EVENT_ADDR_CHANGE;

	guard(rcu)();
	bond = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	return bond && memcmp(link->src_dev_addr, bond->dev_addr, bond->addr_len);
}

/* A failover is rare enough to be worth no index. */
static int failover_notify(struct notifier_block *block, unsigned long event,
			   void *info)
{
	struct net_device *bond = netdev_notifier_info_to_dev(info);
	struct cma_walk walk = {};
	struct cma_id *id;

	if (event != NETDEV_BONDING_FAILOVER || !netif_is_bond_master(bond))
		return NOTIFY_DONE;

	while ((id = cma_walk_next(&walk))) {
		/* Only a filter: the mail is checked under the state mutex. */
		int ifindex = data_race(cma_link(&id->ep)->bound_dev_if);

		if (ifindex == bond->ifindex && net_eq(cma_id_net(id), dev_net(bond)))
			cma_mailbox_post(id, CMA_MAIL_FAILOVER);
		cond_resched();
	}
	return NOTIFY_OK;
}

static struct notifier_block failover_notifier = {
	.notifier_call = failover_notify,
};

int cma_failover_init(void)
{
	return register_netdevice_notifier(&failover_notifier);
}

void cma_failover_exit(void)
{
	unregister_netdevice_notifier(&failover_notifier);
}
