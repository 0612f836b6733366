// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser watch */
#include <time.h>

#include "message.h"

#define LOG_TEMPLATE \
	"{time} log rule {rule} {verdict} {direction}< local {local}>< peer {peer}>" \
	"< interface {interface}>< device {device}></{device_port}>< owner {owner}>" \
	"< uid {owner.uid}>\n"

static void watch_one(json_object *record, void *filter)
{
	struct timespec now;

	if (!filter_matches(filter, record))
		return;

	clock_gettime(CLOCK_REALTIME, &now);
	record_stamp(record, now.tv_sec * 1000000000ULL + now.tv_nsec);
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
	if (*words && word_is(*words, "messages"))
		message_watch(words + 1);
	kernel_monitor(watch_one, filter_parse(words, FILTER_EVENTS));
}
