/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_NET_GENETLINK_H
#define HAWSER_COMPAT_NET_GENETLINK_H

#include <compat/probed.h>
#include_next <net/genetlink.h>

/*
 * compat_genl_on_bind() has a callback run whenever a socket is about to join one
 * of a family's multicast groups, or is false if the kernel cannot do that.
 * compat_genl_multicast() sends to a group in one namespace, and returns
 * false if it has no member there. A member whose buffer is full counts, which is
 * why -ESRCH will not do.
 */
#ifdef HAVE_GENL_BIND
#define compat_genl_on_bind(family, callback) ((family)->bind = (callback), true)

static inline int compat_genl_note_member(struct sock *sk, struct sk_buff *skb, void *has_member)
{
	*(bool *)has_member = true;
	return 0;
}

static inline bool compat_genl_multicast(const struct genl_family *family, struct net *net,
					 struct sk_buff *skb, unsigned int group, gfp_t gfp)
{
	bool has_member = false;

	genlmsg_multicast_netns_filtered(family, net, skb, 0, group, gfp, compat_genl_note_member,
					 &has_member);
	return has_member;
}
#else
/* This kernel does not tell us of joins, so every namespace must count as having a member. */
#define compat_genl_on_bind(family, callback) ((void)(family), (void)(callback), false)

static inline bool compat_genl_multicast(const struct genl_family *family, struct net *net,
					 struct sk_buff *skb, unsigned int group, gfp_t gfp)
{
	genlmsg_multicast_netns(family, net, skb, 0, group, gfp);
	return true;
}
#endif

#endif /* HAWSER_COMPAT_NET_GENETLINK_H */
