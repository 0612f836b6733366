// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser watch */
#include <time.h>

#include "hawser.h"

#define LOG_TEMPLATE \
	"{time} log rule {rule} {verdict} {direction}< local {local}>< peer {peer}>" \
	"< interface {interface}>< device {device}></{device_port}>< owner {owner}>" \
	"< uid {owner.uid}>\n"

static void watch_stamp(json_object *record)
{
	struct timespec now;
	struct tm local;
	char text[64];
	size_t len;

	clock_gettime(CLOCK_REALTIME, &now);
	len = strftime(text, sizeof(text), "%FT%T", localtime_r(&now.tv_sec, &local));
	snprintf(text + len, sizeof(text) - len, ".%06ld", now.tv_nsec / 1000);
	record_set(record, "time", json_object_new_string(text));
}

static void watch_one(json_object *record, void *filter)
{
	if (!filter_matches(filter, record))
		return;

	watch_stamp(record);
	if (record_get(record, "event")) {
		output_record(record, "{time} event {event}< ({error})> " ID_TEMPLATE);
	} else if (record_get(record, "direction")) {
		output_record(record, LOG_TEMPLATE);
	} else {
		explain(record);
		output_record(record, "{time} failure " FAILURE_TEMPLATE);
	}
	if (fflush(stdout))
		err(EXIT_SYSTEM, "cannot write the output");
}

int cmd_watch(char **words)
{
	kernel_monitor(watch_one, filter_parse(words, FILTER_EVENTS));
}
