// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One rule: what it may say, its lifetime, and the connections that count against its limit. */
#include <linux/log2.h>
#include <linux/netlink.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include <hawser/memcg.h>

#include "policy.h"

/* The connections of one peer, or of all peers, under a limit. Each of them points here. */
struct policy_slot {
	struct rb_node node;
	struct policy_rule *rule;
	struct in6_addr peer;
	u32 connections;
};

#define SETTING_BOUNDS(id, min, max, directions) \
	[HAWSER_SETTING_##id] = { min, max, directions },

static const struct {
	u32 min;
	u32 max;
	u8 directions;
} setting_bounds[HAWSER_NR_SETTINGS] = { HAWSER_SETTINGS(SETTING_BOUNDS) };

static bool setting_is_valid(enum hawser_setting setting, u32 value)
{
	if (value < setting_bounds[setting].min || value > setting_bounds[setting].max)
		return false;
	if (setting == HAWSER_SETTING_MTU)
		return is_power_of_2(value);
	if (setting == HAWSER_SETTING_WIRE_PORTS)
		return HAWSER_WIRE_PORT_FIRST(value) >= HAWSER_WIRE_PORT_MIN &&
		       HAWSER_WIRE_PORT_FIRST(value) <= HAWSER_WIRE_PORT_LAST(value);
	return true;
}

static bool settings_are_valid(const struct policy_spec *spec, struct netlink_ext_ack *extack)
{
	unsigned long settings = spec->settings;
	unsigned int setting;

	for_each_set_bit(setting, &settings, HAWSER_NR_SETTINGS) {
		if (!(setting_bounds[setting].directions & spec->direction)) {
			NL_SET_ERR_MSG(extack, "a setting does not apply in this direction");
			return false;
		}
		if (!setting_is_valid(setting, spec->values[setting])) {
			NL_SET_ERR_MSG(extack, "the value of a setting is out of range");
			return false;
		}
	}
	return true;
}

/* A rule that could never do what it says is refused, so that nobody relies on it. */
static bool spec_is_valid(const struct policy_spec *spec, struct netlink_ext_ack *extack)
{
	if (!policy_spec_effects(spec))
		NL_SET_ERR_MSG(extack, "a rule needs a verdict, a setting or log");
	else if (spec->verdict == HAWSER_VERDICT_DENY && spec->settings)
		NL_SET_ERR_MSG(extack, "a denied connection has no use for settings");
	else if (spec->verdict != HAWSER_VERDICT_LIMIT && (spec->limit || spec->per_peer))
		NL_SET_ERR_MSG(extack, "only a limit has a number, or can be per peer");
	else if (spec->force && !spec->settings)
		NL_SET_ERR_MSG(extack, "there is no setting to force");
	else if (spec->device_port && !*spec->device)
		NL_SET_ERR_MSG(extack, "an RDMA port needs its device");
	else if (spec->settings & BIT(HAWSER_SETTING_BACKLOG) && spec->from.given)
		NL_SET_ERR_MSG(extack, "a backlog is for all peers; use a limit with from");
	else
		return settings_are_valid(spec, extack);
	return false;
}

/* Returns a rule with one reference and its own copy of @spec, or an ERR_PTR(). */
struct policy_rule *policy_rule_create(const struct policy_spec *spec,
				       struct netlink_ext_ack *extack)
{
	size_t cgroup_size = spec->cgroup ? strlen(spec->cgroup) + 1 : 0;
	struct policy_rule *rule;

	if (!spec_is_valid(spec, extack))
		return ERR_PTR(-EINVAL);

	rule = kzalloc(sizeof(*rule) + cgroup_size, GFP_KERNEL_ACCOUNT);
	if (!rule)
		return ERR_PTR(-ENOMEM);

	memcpy(&rule->spec, spec, sizeof(*spec));
	if (spec->cgroup)
		rule->spec.cgroup = memcpy(rule + 1, spec->cgroup, cgroup_size);
	rule->effects = policy_spec_effects(spec);
	refcount_set(&rule->ref, 1);
	spin_lock_init(&rule->lock);
	return rule;
}

/* A lookup may still be reading the rule until a grace period after its table was replaced. */
void policy_rule_put(struct policy_rule *rule)
{
	if (refcount_dec_and_test(&rule->ref))
		kfree(rule);
}

int policy_spec_cmp(const struct policy_spec *a, const struct policy_spec *b)
{
	return memcmp(a, b, offsetof(struct policy_spec, cgroup)) ?:
	       strcmp(a->cgroup ?: "", b->cgroup ?: "");
}

static int slot_cmp(struct rb_node *a, const struct rb_node *b)
{
	return ipv6_addr_cmp(&rb_entry(a, struct policy_slot, node)->peer,
			     &rb_entry(b, struct policy_slot, node)->peer);
}

/*
 * Counts a connection against the rule's limit, and returns its slot. It gives
 * -EDQUOT if the limit is reached, unless @beyond_limit; or -ENOMEM.
 */
struct policy_slot *policy_slot_take(struct policy_rule *rule, const struct in6_addr *peer,
				     bool beyond_limit)
{
	struct policy_slot *fresh __free(kfree) = NULL;
	struct policy_slot *slot;
	struct rb_node *found;

	/* A limit of 0 must not leave an empty slot in the tree. */
	if (!rule->spec.limit && !beyond_limit)
		return ERR_PTR(-EDQUOT);

	fresh = hawser_kzalloc(sizeof(*fresh), GFP_KERNEL);
	if (!fresh)
		return ERR_PTR(-ENOMEM);
	fresh->rule = rule;
	if (rule->spec.per_peer)
		fresh->peer = *peer;

	spin_lock(&rule->lock);
	found = rb_find_add(&fresh->node, &rule->slots, slot_cmp);
	if (found) {
		slot = rb_entry(found, struct policy_slot, node);
		if (slot->connections >= rule->spec.limit && !beyond_limit) {
			spin_unlock(&rule->lock);
			return ERR_PTR(-EDQUOT);
		}
	} else {
		slot = no_free_ptr(fresh);
		refcount_inc(&rule->ref);
	}
	slot->connections++;
	WRITE_ONCE(rule->connections, rule->connections + 1);
	spin_unlock(&rule->lock);
	return slot;
}

bool policy_slot_is_of(const struct policy_slot *slot, const struct policy_rule *rule)
{
	return slot && slot->rule == rule;
}

/**
 * policy_slot_put() - stop counting a connection against a limit
 * @slot: from policy_admit() or policy_recount(), or NULL
 *
 * Context: Process context. It does not sleep.
 */
void policy_slot_put(struct policy_slot *slot)
{
	struct policy_rule *rule;

	if (!slot)
		return;

	rule = slot->rule;
	scoped_guard(spinlock, &rule->lock) {
		WRITE_ONCE(rule->connections, rule->connections - 1);
		if (--slot->connections)
			return;
		rb_erase(&slot->node, &rule->slots);
	}
	kfree(slot);
	policy_rule_put(rule);
}
