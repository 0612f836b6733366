// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser audit: the failures and logged connections of all namespaces, one a line, for a log. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "hawser.h"

/* In each period, so many failures of one reason are written for each user. */
#define PERIOD_S	30
#define BURST		100
/* Beyond this many pairs of user and reason in a period, further users share one allowance. */
#define MAX_ALLOWANCES	1024

#define TIME_TEMPLATE	"{time}{zone} "
#define CGROUP_TEMPLATE	"< cgroup {owner.cgroup}>"
#define AUDIT_FAILURE_TEMPLATE \
	FAILURE_FACTS_TEMPLATE "< uid {owner.uid}>" CGROUP_TEMPLATE "< count {count}>" \
	"<: {message}>\n"

struct audit {
	struct filter *filter;
	bool to_journal;
	json_object *allowances;	/* by user and reason; NULL between periods */
	time_t period_end;
};

static const struct {
	const char *kind;
	int priority;
	const char *template;
} lines[] = {
	{ "failure", LOG_WARNING, TIME_TEMPLATE "failure " AUDIT_FAILURE_TEMPLATE },
	{ "earlier", LOG_NOTICE, TIME_TEMPLATE "earlier " AUDIT_FAILURE_TEMPLATE },
	{ "log", LOG_INFO, TIME_TEMPLATE LOG_TEMPLATE CGROUP_TEMPLATE "\n" },
	{ "lost", LOG_ERR, TIME_TEMPLATE LOST_TEMPLATE "\n" },
	{ "suppressed", LOG_WARNING, TIME_TEMPLATE "suppressed {count} {reason}< uid {uid}>\n" },
	{ "loaded", LOG_INFO, TIME_TEMPLATE "loaded< version {version}> ib_cm {ib_cm}\n" },
	{ "unloaded", LOG_NOTICE, TIME_TEMPLATE "unloaded\n" },
	{ "waiting", LOG_NOTICE, TIME_TEMPLATE "waiting for Hawser; rdma_cm is {rdma_cm}\n" },
};

/* systemd.exec(5): the variable names the stream, as a child may have inherited it. */
static bool stdout_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char own[64];

	if (!stream || fstat(STDOUT_FILENO, &status))
		return false;
	snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return !strcmp(own, stream);
}

static void audit_write(const struct audit *audit, json_object *record)
{
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		if (!word_is(record_text(record, "kind"), lines[i].kind))
			continue;
		if (audit->to_journal)
			printf("<%d>", lines[i].priority);
		output_record(record, lines[i].template);
		output_flush();
	}
}

static void audit_write_and_put(const struct audit *audit, json_object *note)
{
	audit_write(audit, note);
	json_object_put(note);
}

static time_t audit_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

/* The note that is written at the end of the period, if its count then exceeds the burst. */
static json_object *audit_allowance(struct audit *audit, const json_object *failure)
{
	json_object *uid = record_get(record_get(failure, "owner"), "uid"), *allowance;
	const char *reason = record_text(failure, "reason") ?: "";
	char key[128];

	if (!audit->allowances) {
		audit->allowances = allocated(json_object_new_object());
		audit->period_end = audit_clock() + PERIOD_S;
	}

	snprintf(key, sizeof(key), "%s %s", reason, uid ? json_object_get_string(uid) : "kernel");
	if (!record_get(audit->allowances, key) && json_object_get_uint64(uid) &&
	    json_object_object_length(audit->allowances) >= MAX_ALLOWANCES) {
		snprintf(key, sizeof(key), "%s others", reason);
		uid = NULL;
	}
	allowance = record_get(audit->allowances, key);
	if (allowance)
		return allowance;

	allowance = watch_note("suppressed");
	record_set(allowance, "reason", json_object_new_string(reason));
	if (uid)
		record_set(allowance, "uid", json_object_get(uid));
	record_set(audit->allowances, key, allowance);
	return allowance;
}

static bool audit_admit(struct audit *audit, const json_object *failure)
{
	json_object *allowance = audit_allowance(audit, failure);
	uint64_t count = record_number(allowance, "count") + 1;

	record_set(allowance, "count", json_object_new_uint64(count));
	return count <= BURST;
}

static void audit_end_period(struct audit *audit)
{
	struct json_object_iter entry;

	if (!audit->allowances)
		return;

	json_object_object_foreachC(audit->allowances, entry) {
		uint64_t count = record_number(entry.val, "count");

		if (count <= BURST)
			continue;
		record_set(entry.val, "count", json_object_new_uint64(count - BURST));
		record_stamp_ago(entry.val, 0);
		audit_write(audit, entry.val);
	}
	json_object_put(audit->allowances);
	audit->allowances = NULL;
}

/* Ends the period if it is over. Returns how long we may wait for a record, as poll() takes it. */
static int audit_tick(struct audit *audit)
{
	time_t left = audit->period_end - audit_clock();

	if (left <= 0)
		audit_end_period(audit);
	return audit->allowances ? left * 1000 : -1;
}

static void audit_one(json_object *record, void *context)
{
	const char *kind = record_text(record, "kind");
	struct audit *audit = context;

	if (!word_is(kind, "lost") && !filter_matches(audit->filter, record))
		return;
	if (word_is(kind, "failure") && !audit_admit(audit, record))
		return;
	if (word_is(kind, "failure"))
		explain(record);
	audit_write(audit, record);
}

/* A failure that the kernel still remembers, from before we had joined. */
static void audit_earlier(json_object *failure, void *context)
{
	const struct audit *audit = context;

	record_set(failure, "kind", json_object_new_string("failure"));
	if (!filter_matches(audit->filter, failure))
		return;
	record_set(failure, "kind", json_object_new_string("earlier"));
	record_stamp_ago(failure, record_number(failure, "age_ms"));
	explain(failure);
	audit_write(audit, failure);
}

static void audit_await(const struct audit *audit, struct kernel_family *family)
{
	json_object *note;

	if (!kernel_is_loaded()) {
		note = watch_note("waiting");
		record_set(note, "rdma_cm", json_object_new_string(version_whose("rdma_cm")));
		audit_write_and_put(audit, note);
	}
	do {
		follow_await(family);
	} while (!kernel_is_loaded());
}

static void audit_begin(struct audit *audit, const struct kernel_family *family)
{
	json_object *note = watch_note("loaded");
	const char *version;

	/* Outside the initial namespace this fails, whereas the group would only stay silent. */
	follow_join(family);
	json_object_put(kernel_collect(HAWSER_CMD_TALLY));

	record_set(note, "ib_cm", json_object_new_string(version_whose("ib_cm")));
	version = version_of_module("rdma_cm");
	if (version)
		record_set(note, "version", json_object_new_string(version));
	audit_write_and_put(audit, note);
	kernel_dump(HAWSER_CMD_FAILURE, audit_earlier, audit);
}

int cmd_audit(char **words)
{
	struct kernel_family family = {
		.name = HAWSER_GENL_NAME, .group_name = HAWSER_GENL_AUDIT, .module = "rdma_cm",
	};
	struct audit audit = { .to_journal = stdout_is_journal() };

	all_netns = true;
	audit.filter = filter_parse(words, FILTER_EVENTS);
	for (;;) {
		audit_await(&audit, &family);
		audit_begin(&audit, &family);
		while (watch_next(&family, audit_tick(&audit), audit_one, &audit))
			continue;
		audit_end_period(&audit);
		audit_write_and_put(&audit, watch_note("unloaded"));
	}
}
