// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser stats */
#include "hawser.h"

static uint64_t latency_count(const json_object *phase)
{
	json_object *bucket;
	uintmax_t count = 0;

	record_for_each(bucket, record_get(phase, "buckets"))
		count += record_number(bucket, "count");
	return count;
}

/* A histogram knows only which bucket holds a percentile. */
static void print_percentile(const json_object *phase, unsigned int percent)
{
	uint64_t wanted = (latency_count(phase) * percent + 99) / 100, seen = 0, bound = 0;
	const char *relation = "<=";
	json_object *bucket;

	record_for_each(bucket, record_get(phase, "buckets")) {
		if (record_get(bucket, "bound_ns"))
			bound = record_number(bucket, "bound_ns");
		else
			relation = ">";
		seen += record_number(bucket, "count");
		if (seen >= wanted)
			break;
	}
	printf(" p%u %s", percent, relation);
	template_print_duration(stdout, bound);
}

static void print_text(const json_object *stats, bool all)
{
	json_object *item;

	record_for_each(item, record_get(stats, "states"))
		if (all || record_number(item, "count"))
			template_print(stdout, "state {state} now {value} entered {count}\n", item);

	record_for_each(item, record_get(stats, "reasons"))
		if (all || record_number(item, "count"))
			template_print(stdout, "<reason {reason} count {count}\n>", item);

	record_for_each(item, record_get(stats, "latency")) {
		uintmax_t count = latency_count(item);

		if (!count && !all)
			continue;
		printf("phase %s count %ju", record_text(item, "phase"), count);
		if (count) {
			printf(" mean ");
			template_print_duration(stdout, record_number(item, "sum_ns") / count);
			print_percentile(item, 50);
			print_percentile(item, 99);
		}
		putchar('\n');
	}
}

static bool has_counted(const json_object *items)
{
	json_object *item;

	record_for_each(item, items)
		if (record_number(item, "count"))
			return true;
	return false;
}

/*
 * Returns the counters of each namespace, for the caller to put. Most containers never
 * use RDMA, so other namespaces than ours are left out while they have counted nothing.
 */
json_object *stats_collect(void)
{
	json_object *wanted = allocated(json_object_new_array()), *every, *stats;

	if (!all_netns) {
		if (json_object_array_add(wanted, kernel_ask(kernel_request(HAWSER_CMD_STATS))))
			allocated(NULL);
		return wanted;
	}

	every = kernel_collect(HAWSER_CMD_STATS);
	record_for_each(stats, every)
		if ((record_number(stats, "netns") == namespace_own_net() ||
		     has_counted(record_get(stats, "states")) ||
		     has_counted(record_get(stats, "reasons"))) &&
		    json_object_array_add(wanted, json_object_get(stats)))
			allocated(NULL);
	json_object_put(every);
	return wanted;
}

static void print_namespace(json_object *stats, bool all)
{
	if (all_netns)
		output_item(stats, "<netns {netns_name}|netns {netns}>\n");
	else
		output_record(stats, "");
	if (!output_json)
		print_text(stats, all);
}

int cmd_stats(char **words)
{
	bool all = false, prometheus = false;
	json_object *namespaces, *stats;

	for (; *words; words++) {
		if (word_is(*words, "all"))
			all = true;
		else if (word_is(*words, "prometheus"))
			prometheus = true;
		else
			word_refuse(*words, "stats takes only \"all\" or \"prometheus\"");
	}
	if (prometheus && output_json)
		errx(EXIT_USAGE, "choose either -j or prometheus");

	if (prometheus) {
		metrics_print();
		return EXIT_OK;
	}

	namespaces = stats_collect();
	record_for_each(stats, namespaces)
		print_namespace(stats, all);
	if (all_netns)
		output_end();
	json_object_put(namespaces);
	return EXIT_OK;
}
