// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser kill */
#include <stdlib.h>

#include "hawser.h"

struct victims {
	struct filter *filter;
	json_object *by_id;
};

static void kill_consider(json_object *id, void *context)
{
	struct victims *victims = context;

	if (word_is(record_text(id, "state") ?: "", "connected") && record_get(id, "id") &&
	    filter_matches(victims->filter, id))
		record_set(victims->by_id, record_text(id, "id"), json_object_get(id));
}

/* Prints those that were still connected. */
static void kill_batch(const struct victims *victims, const uint64_t *ids, size_t count)
{
	struct nlmsghdr *request = kernel_request(HAWSER_CMD_KILL);
	json_object *reply, *id;

	mnl_attr_put(request, HAWSER_A_COOKIES, count * sizeof(*ids), ids);
	reply = kernel_ask(request);
	record_for_each(id, record_get(reply, "ids"))
		output_item(record_get(victims->by_id, json_object_get_string(id)), ID_TEMPLATE);
	json_object_put(reply);
}

static void kill_all(const struct victims *victims)
{
	static uint64_t ids[HAWSER_KILL_MAX];
	struct json_object_iter entry;
	size_t count = 0;

	json_object_object_foreachC(victims->by_id, entry) {
		ids[count++] = record_number(entry.val, "id");
		if (count == ARRAY_SIZE(ids)) {
			kill_batch(victims, ids, count);
			count = 0;
		}
	}
	if (count)
		kill_batch(victims, ids, count);
}

int cmd_kill(char **words)
{
	struct victims victims = {};

	if (!*words)
		errx(EXIT_USAGE, "kill needs a filter, or the word \"all\"");
	victims.filter = filter_parse(words + word_is(*words, "all"), FILTER_IDS);
	victims.by_id = allocated(json_object_new_object());

	kernel_dump(HAWSER_CMD_ID, kill_consider, &victims);
	kill_all(&victims);
	json_object_put(victims.by_id);
	filter_free(victims.filter);

	if (output_end())
		return EXIT_OK;
	warnx("no connection matches");
	return EXIT_NEGATIVE;
}
