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

static void print_metric_header(const char *name, const char *type, const char *help)
{
	printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_samples(const char *name, const json_object *items, const char *label,
			  const char *key)
{
	json_object *item;

	record_for_each(item, items)
		if (record_get(item, label))
			printf("%s{%s=\"%s\"} %ju\n", name, label, record_text(item, label),
			       (uintmax_t)record_number(item, key));
}

static void print_histogram(const char *name, const json_object *phase)
{
	const char *label = record_text(phase, "phase");
	json_object *bucket;
	uintmax_t count = 0;

	record_for_each(bucket, record_get(phase, "buckets")) {
		count += record_number(bucket, "count");
		printf("%s_bucket{phase=\"%s\",le=\"", name, label);
		if (record_get(bucket, "bound_ns"))
			printf("%.12g", record_number(bucket, "bound_ns") / 1e9);
		else
			printf("+Inf");
		printf("\"} %ju\n", count);
	}
	printf("%s_sum{phase=\"%s\"} %.9f\n", name, label, record_number(phase, "sum_ns") / 1e9);
	printf("%s_count{phase=\"%s\"} %ju\n", name, label, count);
}

static void print_prometheus(const json_object *stats)
{
	json_object *phase;

	print_metric_header("hawser_ids", "gauge", "Ids, by state.");
	print_samples("hawser_ids", record_get(stats, "states"), "state", "value");

	print_metric_header("hawser_state_entries_total", "counter", "Entries into each state.");
	print_samples("hawser_state_entries_total", record_get(stats, "states"), "state", "count");

	print_metric_header("hawser_failures_total", "counter", "Failures, refusals and drops.");
	print_samples("hawser_failures_total", record_get(stats, "reasons"), "reason", "count");

	print_metric_header("hawser_setup_seconds", "histogram", "Set-up latency, by phase.");
	record_for_each(phase, record_get(stats, "latency"))
		print_histogram("hawser_setup_seconds", phase);
}

int cmd_stats(char **words)
{
	bool all = false, prometheus = false;
	json_object *stats;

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

	stats = kernel_ask(kernel_request(HAWSER_CMD_STATS));
	if (output_json)
		output_record(stats, NULL);
	else if (prometheus)
		print_prometheus(stats);
	else
		print_text(stats, all);
	json_object_put(stats);
	return EXIT_OK;
}
