// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The true addresses of peers that have asked iwpmd about one of our listeners
 * and are about to connect. Any host can cause an entry, so they are limited in
 * number and in age, and losing one only shows a request's mapped address.
 */

#include <linux/module.h>
#include <linux/rhashtable.h>

#include "mapper.h"

#define IWCM_PEERS_MAX	16384

static unsigned int iwcm_peers_lifetime_ms = 30 * MSEC_PER_SEC;
module_param_named(peer_lifetime_ms, iwcm_peers_lifetime_ms, uint, 0644);
MODULE_PARM_DESC(peer_lifetime_ms, "How long to expect a peer that iwpmd has announced");

/* The two ends of an expected request, as they will be on the wire. */
struct iwcm_peer_key {
	struct in6_addr listener;
	struct in6_addr peer;
	u16 listener_port;
	u16 peer_port;
};

/* An announcement: the peer that will connect as @key is really at @real and @real_port. */
struct iwcm_peer {
	struct iwcm_peer_key key;
	struct in6_addr real;
	u16 real_port;
	unsigned long expires;
	struct rhash_head by_key;
	struct list_head by_age;
	struct rcu_head rcu;
};

static const struct rhashtable_params iwcm_peers_params = {
	.key_len = sizeof(struct iwcm_peer_key),
	.key_offset = offsetof(struct iwcm_peer, key),
	.head_offset = offsetof(struct iwcm_peer, by_key),
	.automatic_shrinking = true,
};

static void iwcm_peers_expire(struct work_struct *work);

/* The mutex guards the table and the list, whose oldest entry is first. */
static DEFINE_MUTEX(iwcm_peers_mutex);
static struct rhashtable iwcm_peers;
static LIST_HEAD(iwcm_peers_by_age);
static DECLARE_DELAYED_WORK(iwcm_peers_work, iwcm_peers_expire);

/* A key holds IPv4 addresses in mapped form, because siw may report them in either form. */
static struct iwcm_peer_key iwcm_peers_key(const union saddr *listener,
					   const union saddr *mapped)
{
	return (struct iwcm_peer_key){
		.listener = saddr_host(listener),
		.peer = saddr_host(mapped),
		.listener_port = saddr_port(listener),
		.peer_port = saddr_port(mapped),
	};
}

static void iwcm_peers_drop(struct iwcm_peer *peer)
{
	lockdep_assert_held(&iwcm_peers_mutex);

	rhashtable_remove_fast(&iwcm_peers, &peer->by_key, iwcm_peers_params);
	list_del(&peer->by_age);
	kfree_rcu(peer, rcu);
}

static void iwcm_peers_expire(struct work_struct *work)
{
	struct iwcm_peer *peer, *next;
	unsigned long now = jiffies;

	guard(mutex)(&iwcm_peers_mutex);
	list_for_each_entry_safe(peer, next, &iwcm_peers_by_age, by_age) {
		if (time_before(now, peer->expires)) {
			schedule_delayed_work(&iwcm_peers_work, peer->expires - now);
			break;
		}
		iwcm_peers_drop(peer);
	}
}

/* Record that @real will connect to @listener from @mapped. A full table drops its oldest. */
int iwcm_peers_add(const union saddr *listener, const union saddr *mapped,
		   const union saddr *real)
{
	unsigned long lifetime = msecs_to_jiffies(READ_ONCE(iwcm_peers_lifetime_ms));
	struct iwcm_peer *peer, *stale;
	int err;

	if (mapped->family != real->family)
		return -EINVAL;
	peer = kmalloc(sizeof(*peer), GFP_KERNEL);
	if (!peer)
		return -ENOMEM;
	peer->key = iwcm_peers_key(listener, mapped);
	peer->real = saddr_host(real);
	peer->real_port = saddr_port(real);
	peer->expires = jiffies + lifetime;

	guard(mutex)(&iwcm_peers_mutex);
	stale = rhashtable_lookup_fast(&iwcm_peers, &peer->key, iwcm_peers_params);
	if (!stale && atomic_read(&iwcm_peers.nelems) >= IWCM_PEERS_MAX)
		stale = list_first_entry(&iwcm_peers_by_age, struct iwcm_peer, by_age);
	if (stale)
		iwcm_peers_drop(stale);

	err = rhashtable_insert_fast(&iwcm_peers, &peer->by_key, iwcm_peers_params);
	if (err) {
		kfree(peer);
		return err;
	}
	list_add_tail(&peer->by_age, &iwcm_peers_by_age);
	schedule_delayed_work(&iwcm_peers_work, lifetime);
	return 0;
}

/* If the peer at the mapped address @addr was announced, set @addr to its true address. */
void iwcm_peers_take(const union saddr *listener, union saddr *addr)
{
	const struct iwcm_peer_key key = iwcm_peers_key(listener, addr);
	struct iwcm_peer *peer;

	guard(mutex)(&iwcm_peers_mutex);
	peer = rhashtable_lookup_fast(&iwcm_peers, &key, iwcm_peers_params);
	if (!peer)
		return;

	if (time_before(jiffies, peer->expires)) {
		if (addr->family == AF_INET6)
			addr->in6.sin6_addr = peer->real;
		else
			addr->in.sin_addr.s_addr = peer->real.s6_addr32[3];
		saddr_set_port(addr, peer->real_port);
	}
	iwcm_peers_drop(peer);
}

int __init iwcm_peers_init(void)
{
	return rhashtable_init(&iwcm_peers, &iwcm_peers_params);
}

static void iwcm_peers_free(void *peer, void *unused)
{
	kfree(peer);
}

void iwcm_peers_exit(void)
{
	cancel_delayed_work_sync(&iwcm_peers_work);
	rhashtable_free_and_destroy(&iwcm_peers, iwcm_peers_free, NULL);
}
