// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ends the connections that an administrator names. */
#include <linux/bsearch.h>
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "../cma/connect.h"
#include "monitor.h"

struct killing {
	size_t count;
	u64 cookies[];
};

static int cookie_cmp(const void *a, const void *b)
{
	const u64 *first = a, *second = b;

	return (*first > *second) - (*first < *second);
}

static int put_killed(struct sk_buff *skb, void *context)
{
	const struct killing *killed = context;

	return killed->count &&
	       nla_put(skb, HAWSER_A_COOKIES, killed->count * sizeof(u64), killed->cookies);
}

int monitor_kill(struct sk_buff *request, struct genl_info *info)
{
	const struct cma_owner killer = { .task = current, .uid = current_euid() };
	const struct nlattr *attr = info->attrs[HAWSER_A_COOKIES];
	size_t count = attr ? nla_len(attr) / sizeof(u64) : 0;
	struct cma_walk walk = {};
	struct killing *killed;
	struct cma_id *id;
	u64 *wanted;
	int err;

	if (!count || nla_len(attr) % sizeof(u64)) {
		GENL_SET_ERR_MSG(info, "an array of cookies is needed");
		return -EINVAL;
	}

	/* The second half is for the question. No cookie matches twice. */
	killed = kvzalloc(struct_size(killed, cookies, 2 * count), GFP_KERNEL);
	if (!killed)
		return -ENOMEM;
	wanted = memcpy(&killed->cookies[count], nla_data(attr), nla_len(attr));
	sort(wanted, count, sizeof(u64), cookie_cmp, NULL);

	while ((id = cma_walk_next(&walk))) {
		if (net_eq(cma_id_net(id), genl_info_net(info)) &&
		    bsearch(&id->entry.cookie, wanted, count, sizeof(u64), cookie_cmp) &&
		    cma_connect_kill(id, &killer))
			killed->cookies[killed->count++] = id->entry.cookie;
		cond_resched();
	}

	err = monitor_reply(info, nla_total_size(nla_len(attr)), put_killed, killed);
	kvfree(killed);
	return err;
}
