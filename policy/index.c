// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finds the rules that match a connection, without looking at most of them.
 *
 * Each thing that a rule can match on is an axis of 64-bit numbers, and a rule
 * covers one span of each axis. A node of the index cuts one axis in two. Its
 * three children hold the rules that lie below the cut, across it and above it,
 * so no rule is copied, and a search follows the middle child and one side.
 *
 * Names are hashed onto their axes, so the index only rules out what cannot
 * match. spec_matches() has the last word on each rule of a leaf.
 */
#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/stringhash.h>
#include <net/ipv6.h>

#include "policy.h"

#define LEAF_SIZE	2
#define MAX_DEPTH	40
/* A cut is chosen by looking at this many of a node's rules. */
#define SAMPLES		16

#define IPV4_MAPPED_BITS	96
#define GID_PREFIX_BITS		64
#define COMM_LEN		(TASK_COMM_LEN - 1)
/* Each of the top levels of a cgroup's path gets this many bits of its axis. */
#define CGROUP_LEVEL_BITS	12

enum axis {
	AXIS_DIRECTION,
	AXIS_FROM_HIGH,
	AXIS_FROM_LOW,
	AXIS_TO_HIGH,
	AXIS_TO_LOW,
	AXIS_UID,
	AXIS_OWNER,
	AXIS_CGROUP,
	AXIS_IFNAME,
	AXIS_DEVICE,
	AXIS_PORT,
	NR_AXES,
	AXIS_LEAF = NR_AXES
};

enum side { SIDE_BELOW, SIDE_ACROSS, SIDE_ABOVE, NR_SIDES };

struct span {
	u64 min;
	u64 max;
};

#define SPAN_ALL	((struct span){ 0, U64_MAX })
#define SPAN_AT(value)	((struct span){ value, value })

struct box {
	struct span spans[NR_AXES];
};

/* A rule has one entry for each of its port ranges, which may lie far apart. */
struct policy_entry {
	u16 position;
	struct policy_ports ports;
};

/**
 * struct policy_node - a cut, or a leaf
 * @cut: the least number that lies above the cut
 * @effects: those that the rules of a leaf have between them
 * @first: the first of three children, or a leaf's first entry
 * @count: a leaf's entries, which are in the order of the table
 * @axis: the one that is cut, or AXIS_LEAF
 * @depth: the number of cuts above the node
 * @has_across: some rule lies across the cut
 */
struct policy_node {
	union {
		u64 cut;
		u32 effects;
	};
	u32 first;
	u32 count;
	u8 axis;
	u8 depth;
	bool has_across;
};

/* Matching one rule */

static bool prefix_is_ipv4(const struct policy_prefix *prefix)
{
	return prefix->len >= IPV4_MAPPED_BITS && ipv6_addr_v4mapped(&prefix->address);
}

/* An IPv6 prefix such as ::/0 encloses the mapped addresses, but does not mean IPv4. */
static bool prefix_holds(const struct policy_prefix *prefix, const struct in6_addr *address,
			 unsigned int len)
{
	return ipv6_prefix_equal(&prefix->address, address, len) &&
	       prefix_is_ipv4(prefix) == ipv6_addr_v4mapped(address);
}

/*
 * @in_doubt says that @host is a GID and the rule denies. Unless the prefix is of
 * the GID's own subnet, it may then name an IP address of the same host, and must
 * match: otherwise a program could avoid the rule by using AF_IB.
 */
static bool prefix_matches(const struct policy_prefix *prefix, const struct policy_host *host,
			   bool in_doubt)
{
	if (!prefix->given)
		return true;

	for (unsigned int i = 0; i < host->count; i++)
		if (prefix_holds(prefix, &host->addresses[i], prefix->len))
			return true;
	return in_doubt &&
	       !prefix_holds(prefix, host->addresses, min_t(u8, prefix->len, GID_PREFIX_BITS));
}

static bool ports_match(const struct policy_spec *spec, u16 port)
{
	for (unsigned int i = 0; i < spec->nr_ports; i++)
		if (port >= spec->ports[i].first && port <= spec->ports[i].last)
			return true;
	return !spec->nr_ports;
}

/* As for modprobe, "-" and "_" are the same. */
static char owner_fold(char c)
{
	return c == '-' ? '_' : c;
}

/*
 * A program chooses its own name, so a verdict must not depend on it. The kernel
 * keeps only the start of a program's name.
 */
static bool owner_matches(const struct policy_spec *spec, const struct policy_facts *facts)
{
	size_t len = facts->is_program ? COMM_LEN : sizeof(spec->owner);

	if (facts->is_program && spec->verdict)
		return false;

	for (size_t i = 0; i < len && (spec->owner[i] || facts->owner[i]); i++)
		if (owner_fold(spec->owner[i]) != owner_fold(facts->owner[i]))
			return false;
	return true;
}

static bool spec_matches(const struct policy_spec *spec, const struct policy_facts *facts)
{
	bool in_doubt = facts->by_gid && spec->verdict == HAWSER_VERDICT_DENY;

	if (spec->direction != facts->direction || !ports_match(spec, facts->port))
		return false;
	if (spec->has_uids && (facts->uid < spec->uids.first || facts->uid > spec->uids.last))
		return false;
	if (!prefix_matches(&spec->from, &facts->from, in_doubt) ||
	    !prefix_matches(&spec->to, &facts->to, in_doubt))
		return false;
	if (*spec->owner && !owner_matches(spec, facts))
		return false;
	if (*spec->ifname && !in_doubt && strcmp(spec->ifname, facts->ifnames[0]) &&
	    strcmp(spec->ifname, facts->ifnames[1]))
		return false;
	if (*spec->device && strcmp(spec->device, facts->device))
		return false;
	if (spec->device_port && spec->device_port != facts->device_port)
		return false;
	return !spec->cgroup || str_has_prefix(facts->cgroup, spec->cgroup);
}

/* Putting rules and facts on the axes */

/* The numbers that agree with @value in their top @bits. */
static struct span span_of_prefix(u64 value, int bits)
{
	u64 rest = bits >= 64 ? 0 : U64_MAX >> max(bits, 0);

	return (struct span){ value & ~rest, value | rest };
}

/* Fills in the two axes of an address. */
static void spans_of_address(struct span *spans, const struct in6_addr *address, int bits)
{
	const __be32 *words = address->s6_addr32;

	spans[0] = span_of_prefix((u64)ntohl(words[0]) << 32 | ntohl(words[1]), bits);
	spans[1] = span_of_prefix((u64)ntohl(words[2]) << 32 | ntohl(words[3]), bits - 64);
}

static u64 name_hash(const char *name, size_t len)
{
	unsigned long hash = 0;

	for (; len && *name; len--)
		hash = partial_name_hash(owner_fold(*name++), hash);
	return hash;
}

static struct span span_of_name(const char *name, size_t len)
{
	u64 hash = name_hash(name, len);

	return SPAN_AT(hash);
}

/* A cgroup's span encloses those of its descendants. */
static struct span span_of_cgroup(const char *path)
{
	int bits = 0;
	u64 key = 0;

	while (*path && bits + CGROUP_LEVEL_BITS <= 64) {
		const char *end = strchr(path + 1, '/');

		if (!end)
			break;
		bits += CGROUP_LEVEL_BITS;
		key |= (u64)hash_64(name_hash(path, end - path), CGROUP_LEVEL_BITS) << (64 - bits);
		path = end;
	}
	return span_of_prefix(key, bits);
}

/* The port's span is not in the box, but in each entry. */
static void box_of_spec(struct box *box, const struct policy_spec *spec)
{
	struct span *spans = box->spans;

	for (int axis = 0; axis < NR_AXES; axis++)
		spans[axis] = SPAN_ALL;

	spans[AXIS_DIRECTION] = SPAN_AT(spec->direction);
	spans_of_address(&spans[AXIS_FROM_HIGH], &spec->from.address, spec->from.len);
	spans_of_address(&spans[AXIS_TO_HIGH], &spec->to.address, spec->to.len);
	if (spec->has_uids)
		spans[AXIS_UID] = (struct span){ spec->uids.first, spec->uids.last };
	if (*spec->owner)
		spans[AXIS_OWNER] = span_of_name(spec->owner, COMM_LEN);
	if (spec->cgroup)
		spans[AXIS_CGROUP] = span_of_cgroup(spec->cgroup);
	if (*spec->ifname)
		spans[AXIS_IFNAME] = span_of_name(spec->ifname, SIZE_MAX);
	if (*spec->device)
		spans[AXIS_DEVICE] = span_of_name(spec->device, SIZE_MAX);
}

/* Leaves out the addresses, of which there may be several. */
static void box_of_facts(struct box *box, const struct policy_facts *facts)
{
	u64 first = name_hash(facts->ifnames[0], SIZE_MAX);
	u64 second = *facts->ifnames[1] ? name_hash(facts->ifnames[1], SIZE_MAX) : first;
	u64 cgroup = span_of_cgroup(facts->cgroup).min;
	struct span *spans = box->spans;

	spans[AXIS_DIRECTION] = SPAN_AT(facts->direction);
	spans[AXIS_UID] = SPAN_AT(facts->uid);
	spans[AXIS_OWNER] = span_of_name(facts->owner, COMM_LEN);
	spans[AXIS_CGROUP] = SPAN_AT(cgroup);
	spans[AXIS_IFNAME] = facts->by_gid ? SPAN_ALL :
			     (struct span){ min(first, second), max(first, second) };
	spans[AXIS_DEVICE] = span_of_name(facts->device, SIZE_MAX);
	spans[AXIS_PORT] = SPAN_AT(facts->port);
}

/* Searching */

static void search_leaf(const struct policy_table *table, const struct policy_node *leaf,
			const struct policy_facts *facts, struct policy_matches *matches)
{
	const struct policy_entry *entry = &table->index.entries[leaf->first];
	const struct policy_entry *end = entry + leaf->count;
	u32 wanted = leaf->effects;

	for (; entry < end && wanted; entry++) {
		const struct policy_rule *rule;
		unsigned long effects;
		unsigned int effect;

		if (facts->port < entry->ports.first || facts->port > entry->ports.last)
			continue;
		rule = table->rows[entry->position].rule;
		effects = rule->effects & wanted;
		if (!effects || !spec_matches(&rule->spec, facts))
			continue;

		for_each_set_bit(effect, &effects, POLICY_NR_EFFECTS)
			matches->first[effect] = min(matches->first[effect], entry->position);
		wanted &= ~effects;
	}
}

static void search_box(const struct policy_table *table, const struct box *box,
		       const struct policy_facts *facts, struct policy_matches *matches)
{
	const struct policy_node *nodes = table->index.nodes, *node = nodes;
	/* Each cut on the way down puts off at most two of its children. */
	u32 later[2 * MAX_DEPTH];
	unsigned int nr_later = 0;

	for (;;) {
		while (node->axis != AXIS_LEAF) {
			const struct span *span = &box->spans[node->axis];
			u32 next = node->first;

			if (node->has_across)
				later[nr_later++] = next + SIDE_ACROSS;
			if (span->min >= node->cut)
				next += SIDE_ABOVE;
			else if (span->max >= node->cut)
				later[nr_later++] = next + SIDE_ABOVE;
			node = &nodes[next];
		}
		if (node->count)
			search_leaf(table, node, facts, matches);
		if (!nr_later)
			return;
		node = &nodes[later[--nr_later]];
	}
}

void policy_index_search(const struct policy_table *table, const struct policy_facts *facts,
			 struct policy_matches *matches)
{
	/* A GID says nothing of the IP prefixes that may deny it, so all of those are tried. */
	int bits = facts->by_gid ? 0 : 128;
	struct box box;

	memset16(matches->first, POLICY_NO_MATCH, POLICY_NR_EFFECTS);
	box_of_facts(&box, facts);

	/* An end with no address needs a search too, for the rules that ask for none. */
	for (unsigned int from = 0; from < max(facts->from.count, 1U); from++) {
		spans_of_address(&box.spans[AXIS_FROM_HIGH], &facts->from.addresses[from], bits);
		for (unsigned int to = 0; to < max(facts->to.count, 1U); to++) {
			spans_of_address(&box.spans[AXIS_TO_HIGH], &facts->to.addresses[to], bits);
			search_box(table, &box, facts, matches);
		}
	}
}

/* Building */

struct builder {
	struct policy_index *index;
	struct box *boxes;		/* one for each rule */
	struct policy_entry *spare;	/* room for sorting a node's entries into its children */
	u32 nr_nodes;
	u32 max_nodes;
};

struct cut {
	u64 at;
	enum axis axis;
	unsigned int merit;
};

static struct span entry_span(const struct builder *builder, const struct policy_entry *entry,
			      enum axis axis)
{
	if (axis != AXIS_PORT)
		return builder->boxes[entry->position].spans[axis];
	return entry->ports.first ? (struct span){ entry->ports.first, entry->ports.last } :
				    SPAN_ALL;
}

static enum side span_side(struct span span, u64 cut)
{
	if (span.max < cut)
		return SIDE_BELOW;
	return span.min >= cut ? SIDE_ABOVE : SIDE_ACROSS;
}

/*
 * A cut is as good as the number of rules that every search then skips. Failing
 * that, it can set aside rules that some searches skip. A cut that leaves all the
 * rules in one child has no merit.
 */
static void cut_consider(struct cut *best, enum axis axis, u64 at, const struct span *spans,
			 unsigned int nr_spans, unsigned int nr_samples)
{
	unsigned int below = 0, above = 0, merit;

	/* No span lies below 0 or across it, not even those that were left out of @spans. */
	if (!at)
		return;

	for (unsigned int i = 0; i < nr_spans; i++) {
		below += spans[i].max < at;
		above += spans[i].min >= at;
	}
	merit = min(below, above) * SAMPLES + min(below + above, nr_samples - below - above);
	if (merit > best->merit)
		*best = (struct cut){ .at = at, .axis = axis, .merit = merit };
}

static struct cut cut_choose(const struct builder *builder, const struct policy_node *node)
{
	const struct policy_entry *entries = &builder->index->entries[node->first];
	unsigned int nr_samples = min_t(u32, node->count, SAMPLES);
	struct span spans[SAMPLES];
	struct cut best = {};

	for (enum axis axis = 0; axis < NR_AXES; axis++) {
		unsigned int nr_spans = 0;

		for (u32 i = 0; i < nr_samples; i++) {
			/* Even steps could fall in time with a table that a script has written. */
			u32 pick = node->count == nr_samples ? i :
				   reciprocal_scale(i * GOLDEN_RATIO_32, node->count);
			struct span span = entry_span(builder, &entries[pick], axis);

			if (span.min || span.max != U64_MAX)
				spans[nr_spans++] = span;
		}
		for (unsigned int i = 0; i < nr_spans; i++) {
			if (i && spans[i].min == spans[i - 1].min &&
			    spans[i].max == spans[i - 1].max)
				continue;
			cut_consider(&best, axis, spans[i].min, spans, nr_spans, nr_samples);
			cut_consider(&best, axis, spans[i].max + 1, spans, nr_spans, nr_samples);
		}
	}
	return best;
}

/* Turns a leaf into a cut with three new leaves. The entries keep their order in each. */
static void node_split(struct builder *builder, struct policy_node *node, const struct cut *cut)
{
	struct policy_entry *entries = &builder->index->entries[node->first];
	struct policy_node *children = &builder->index->nodes[builder->nr_nodes];
	u32 filled = 0;

	for (enum side side = 0; side < NR_SIDES; side++) {
		u32 start = filled;

		for (u32 i = 0; i < node->count; i++)
			if (span_side(entry_span(builder, &entries[i], cut->axis), cut->at) == side)
				builder->spare[filled++] = entries[i];
		children[side] = (struct policy_node){
			.first = node->first + start,
			.count = filled - start,
			.axis = AXIS_LEAF,
			.depth = node->depth + 1,
		};
	}
	memcpy(entries, builder->spare, node->count * sizeof(*entries));

	node->cut = cut->at;
	node->axis = cut->axis;
	node->has_across = children[SIDE_ACROSS].count;
	node->first = builder->nr_nodes;
	builder->nr_nodes += NR_SIDES;
}

/* Breadth first, so that running out of nodes leaves only small leaves uncut. */
static void build_nodes(struct builder *builder, const struct policy_table *table, u32 nr_entries)
{
	struct policy_index *index = builder->index;

	index->nodes[0] = (struct policy_node){ .count = nr_entries, .axis = AXIS_LEAF };
	builder->nr_nodes = 1;

	for (u32 n = 0; n < builder->nr_nodes; n++) {
		struct policy_node *node = &index->nodes[n];
		struct cut cut = {};

		if (node->count > LEAF_SIZE && node->depth < MAX_DEPTH &&
		    builder->nr_nodes + NR_SIDES <= builder->max_nodes)
			cut = cut_choose(builder, node);
		if (cut.merit) {
			node_split(builder, node, &cut);
			cond_resched();
			continue;
		}
		for (u32 i = node->first; i < node->first + node->count; i++)
			node->effects |= table->rows[index->entries[i].position].rule->effects;
	}
}

static void build_entries(struct builder *builder, const struct policy_table *table)
{
	struct policy_entry *entry = builder->index->entries;

	for (unsigned int position = 0; position < table->count; position++) {
		const struct policy_spec *spec = &table->rows[position].rule->spec;

		box_of_spec(&builder->boxes[position], spec);
		for (unsigned int i = 0; i < spec->nr_ports; i++)
			*entry++ = (struct policy_entry){ position, spec->ports[i] };
		if (!spec->nr_ports)
			*entry++ = (struct policy_entry){ position, { 0, U16_MAX } };
	}
}

/* Indexes a table that has rules. Even on -ENOMEM, policy_index_free() must follow. */
int policy_index_build(struct policy_table *table)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NOWARN;
	struct policy_index *index = &table->index;
	struct builder builder = { .index = index };
	u32 nr_entries = 0;
	int err = -ENOMEM;

	for (unsigned int position = 0; position < table->count; position++)
		nr_entries += table->rows[position].rule->spec.nr_ports ?: 1;
	builder.max_nodes = 3 * nr_entries;

	index->nodes = kvmalloc_array(builder.max_nodes, sizeof(*index->nodes), gfp);
	index->entries = kvmalloc_array(nr_entries, sizeof(*index->entries), gfp);
	builder.spare = kvmalloc_array(nr_entries, sizeof(*builder.spare), gfp);
	builder.boxes = kvmalloc_array(table->count, sizeof(*builder.boxes), gfp);
	if (index->nodes && index->entries && builder.spare && builder.boxes) {
		build_entries(&builder, table);
		build_nodes(&builder, table, nr_entries);
		err = 0;
	}
	kvfree(builder.boxes);
	kvfree(builder.spare);
	return err;
}

void policy_index_free(struct policy_index *index)
{
	kvfree(index->nodes);
	kvfree(index->entries);
}
