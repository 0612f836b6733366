// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser stats prometheus */
#include <stdlib.h>
#include <string.h>

#include "hawser.h"

/* The most services that hawser_service_ids names. The kernel bounds those of the failures. */
#define MAX_SERVICES 64

/* The ids, in groups that agree in every label. */
struct census {
	json_object *groups;
	uint64_t per_service[HAWSER_SERVICE_MAX + 1];
	bool named[HAWSER_SERVICE_MAX + 1];
};

static const char *const id_labels[] = { "device", "service", "state", NULL };

static void print_header(const char *name, const char *type, const char *help)
{
	printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* Records hold only printable ASCII. */
static void print_label(char before, const char *label, const char *value)
{
	printf("%c%s=\"", before, label);
	for (; value && *value; value++)
		printf(*value == '"' || *value == '\\' ? "\\%c" : "%c", *value);
	putchar('"');
}

/* Leaves the braces open. @home is the record that may name a namespace. */
static void print_series(const char *name, const char *suffix, const json_object *home,
			 const json_object *item, const char *const *labels)
{
	printf("%s%s", name, suffix);
	for (size_t i = 0; labels[i]; i++)
		print_label(i ? ',' : '{', labels[i], record_text(item, labels[i]));
	if (record_get(home, "netns"))
		print_label(',', "netns",
			    record_text(home, "netns_name") ?: record_text(home, "netns"));
}

static void print_sample(const char *name, const json_object *home, const json_object *item,
			 const char *const *labels, const char *key)
{
	print_series(name, "", home, item, labels);
	printf("} %ju\n", (uintmax_t)record_number(item, key));
}

/* A sample for each item of the array @list, in each namespace. */
static void print_list(const char *name, const json_object *namespaces, const char *list,
		       const char *label, const char *key)
{
	const char *const labels[] = { label, NULL };
	json_object *stats, *item;

	record_for_each(stats, namespaces)
		record_for_each(item, record_get(stats, list))
			if (record_get(item, label))
				print_sample(name, stats, item, labels, key);
}

static void print_histogram(const char *name, const json_object *stats, const json_object *phase)
{
	static const char *const labels[] = { "phase", NULL };
	json_object *bucket;
	uintmax_t count = 0;

	record_for_each(bucket, record_get(phase, "buckets")) {
		count += record_number(bucket, "count");
		print_series(name, "_bucket", stats, phase, labels);
		if (record_get(bucket, "bound_ns"))
			printf(",le=\"%.12g\"", record_number(bucket, "bound_ns") / 1e9);
		else
			printf(",le=\"+Inf\"");
		printf("} %ju\n", count);
	}
	print_series(name, "_sum", stats, phase, labels);
	printf("} %.9f\n", record_number(phase, "sum_ns") / 1e9);
	print_series(name, "_count", stats, phase, labels);
	printf("} %ju\n", count);
}

static void print_counters(const json_object *namespaces)
{
	json_object *stats, *phase;

	print_header("hawser_ids", "gauge", "Ids, by state.");
	print_list("hawser_ids", namespaces, "states", "state", "value");

	print_header("hawser_state_entries_total", "counter", "Entries into each state.");
	print_list("hawser_state_entries_total", namespaces, "states", "state", "count");

	print_header("hawser_failures_total", "counter", "Failures, refusals and drops.");
	print_list("hawser_failures_total", namespaces, "reasons", "reason", "count");

	print_header("hawser_setup_seconds", "histogram", "Set-up latency, by phase.");
	record_for_each(stats, namespaces)
		record_for_each(phase, record_get(stats, "latency"))
			print_histogram("hawser_setup_seconds", stats, phase);
}

static void print_tallies(void)
{
	static const char *const labels[] = { "device", "service", "reason", NULL };
	json_object *tallies = kernel_collect(HAWSER_CMD_TALLY), *tally;

	print_header("hawser_service_failures_total", "counter",
		     "Failures, by device and by the server's port.");
	record_for_each(tally, tallies)
		print_sample("hawser_service_failures_total", tally, tally, labels, "count");
	json_object_put(tallies);
}

/* Adds @count to the group of @id, as if it had this @service; 0 means none. */
static void group_add(json_object *groups, const json_object *id, unsigned int service,
		      uint64_t count)
{
	static const char *const kept[] = { "netns", "netns_name", "device", "state" };
	json_object *group;
	char *key;

	if (asprintf(&key, "%u %s %s %s", service, record_text(id, "netns") ?: "",
		     record_text(id, "state") ?: "", record_text(id, "device") ?: "") < 0)
		allocated(NULL);
	group = record_get(groups, key);
	if (!group) {
		group = allocated(json_object_new_object());
		for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
			json_object *value = record_get(id, kept[i]);

			if (value)
				record_set(group, kept[i], json_object_get(value));
		}
		if (service)
			record_set(group, "service", json_object_new_uint64(service));
		record_set(groups, key, group);
	}
	record_set(group, "count", json_object_new_uint64(record_number(group, "count") + count));
	free(key);
}

/* The server's port; 0 if there is none yet, or if it is likely to be ephemeral. */
static unsigned int service_of(const json_object *id)
{
	const char *direction = record_text(id, "direction") ?: "";
	uint64_t port = 0;

	if (word_is(direction, "out"))
		port = record_number(id, "peer_port");
	else if (word_is(direction, "in") || word_is(record_text(id, "state") ?: "", "listening"))
		port = record_number(id, "local_port");
	return port <= HAWSER_SERVICE_MAX ? port : 0;
}

static void census_count(json_object *id, void *context)
{
	unsigned int service = service_of(id);
	struct census *census = context;

	census->per_service[service]++;
	group_add(census->groups, id, service, 1);
}

/* Those with the most ids are named; at a tie, the lower ports. */
static void census_choose_services(struct census *census)
{
	census->per_service[0] = 0;
	for (int i = 0; i < MAX_SERVICES; i++) {
		unsigned int best = 0;

		for (unsigned int service = 1; service <= HAWSER_SERVICE_MAX; service++)
			if (census->per_service[service] > census->per_service[best])
				best = service;
		if (!best)
			return;
		census->named[best] = true;
		census->per_service[best] = 0;
	}
}

static void print_census(void)
{
	struct census *census = allocated(calloc(1, sizeof(*census)));
	json_object *bounded = allocated(json_object_new_object());
	struct json_object_iter entry;

	census->groups = allocated(json_object_new_object());
	kernel_dump(HAWSER_CMD_ID, census_count, census);
	census_choose_services(census);
	json_object_object_foreachC(census->groups, entry) {
		unsigned int service = record_number(entry.val, "service");

		group_add(bounded, entry.val, census->named[service] ? service : 0,
			  record_number(entry.val, "count"));
	}

	print_header("hawser_service_ids", "gauge", "Ids, by device and by the server's port.");
	json_object_object_foreachC(bounded, entry)
		print_sample("hawser_service_ids", entry.val, entry.val, id_labels, "count");

	json_object_put(bounded);
	json_object_put(census->groups);
	free(census);
}

/* Without Hawser this still succeeds, so that a monitoring system can see that it has gone. */
void metrics_print(void)
{
	json_object *namespaces = kernel_is_loaded() ? stats_collect() : NULL;

	print_header("hawser_loaded", "gauge", "Whether the loaded rdma_cm is Hawser's.");
	printf("hawser_loaded %d\n", !!namespaces);

	print_header("hawser_info", "gauge", "Whose modules are loaded, and rdma_cm's version.");
	printf("hawser_info");
	print_label('{', "rdma_cm", version_whose("rdma_cm"));
	print_label(',', "ib_cm", version_whose("ib_cm"));
	print_label(',', "version", version_of_module("rdma_cm"));
	puts("} 1");
	if (!namespaces)
		return;

	print_counters(namespaces);
	print_tallies();
	print_census();
	json_object_put(namespaces);
}
