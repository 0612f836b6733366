// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser watch, and the records that it shares with hawser audit. */
#include <linux/genetlink.h>

#include "message.h"

struct watcher {
	record_reader *reader;
	void *context;
};

/* A record of our own, of this moment, for the caller to put. */
json_object *watch_note(const char *kind)
{
	json_object *note = allocated(json_object_new_object());

	record_set(note, "kind", json_object_new_string(kind));
	record_stamp_ago(note, 0);
	return note;
}

static void watch_tell_loss(const struct watcher *watcher, uint64_t count)
{
	json_object *note;

	if (!count)
		return;
	note = watch_note("lost");
	record_set(note, "count", json_object_new_uint64(count));
	watcher->reader(note, watcher->context);
	json_object_put(note);
}

static void watch_read(const struct nlmsghdr *message, void *context)
{
	static const char *const kinds[] = {
		[HAWSER_CMD_EVENT] = "event", [HAWSER_CMD_FAILURE] = "failure",
		[HAWSER_CMD_LOG] = "log",
	};
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(message);
	json_object *record = record_parse(message);
	const struct watcher *watcher = context;

	watch_tell_loss(watcher, record_number(record, "lost"));
	json_object_object_del(record, "lost");

	if (record_get(record, "time_ns"))
		record_stamp(record, record_number(record, "time_ns"));
	else
		record_stamp_ago(record, 0);
	json_object_object_del(record, "time_ns");

	if (header->cmd < ARRAY_SIZE(kinds) && kinds[header->cmd]) {
		record_set(record, "kind", json_object_new_string(kinds[header->cmd]));
		watcher->reader(record, watcher->context);
	}
	json_object_put(record);
}

/* As follow_next(), with records. Each has a "time", and a "kind": event, failure, log or lost. */
bool watch_next(const struct kernel_family *family, int timeout_ms, record_reader *reader,
		void *context)
{
	struct watcher watcher = { reader, context };
	uint32_t lost;
	bool loaded = follow_next(family, timeout_ms, watch_read, &watcher, &lost);

	watch_tell_loss(&watcher, lost);
	return loaded;
}

static void watch_one(json_object *record, void *filter)
{
	const char *kind = record_text(record, "kind");

	/* What was lost might have matched. */
	if (!word_is(kind, "lost") && !filter_matches(filter, record))
		return;

	if (!all_netns && !output_json) {
		json_object_object_del(record, "netns");
		json_object_object_del(record, "netns_name");
	}
	if (word_is(kind, "event")) {
		output_record(record, "{time} event {event}< ({error})> " ID_TEMPLATE);
	} else if (word_is(kind, "log")) {
		output_record(record, "{time} " LOG_TEMPLATE "\n");
	} else if (word_is(kind, "lost")) {
		output_record(record, "{time} " LOST_TEMPLATE "\n");
	} else {
		explain(record);
		output_record(record, "{time} failure " FAILURE_TEMPLATE);
	}
	output_flush();
}

int cmd_watch(char **words)
{
	struct kernel_family family = {
		.name = HAWSER_GENL_NAME,
		.group_name = all_netns ? HAWSER_GENL_MONITOR_ALL : HAWSER_GENL_MONITOR,
		.module = "rdma_cm",
	};
	struct filter *filter;

	if (*words && word_is(*words, "messages"))
		message_watch(words + 1);
	filter = filter_parse(words, FILTER_EVENTS);

	/*
	 * This fails if Hawser is not loaded. With -a it also fails outside the initial
	 * namespace, where the group could be joined but would stay silent.
	 */
	json_object_put(kernel_collect(HAWSER_CMD_TALLY));
	kernel_find(&family);
	follow_join(&family);
	while (watch_next(&family, -1, watch_one, filter))
		continue;
	errx(EXIT_NOT_LOADED, "%s was unloaded", family.module);
}
