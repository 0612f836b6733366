// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser kill */
#include <stdlib.h>

#include "hawser.h"

struct victims {
	struct filter *filter;
	bool pending_too;	/* the filter asks for a state or an id */
	size_t nr_spared;	/* pending connects that match, without that */
	json_object *by_id;
};

static void kill_consider(json_object *id, void *context)
{
	const char *state = record_text(id, "state") ?: "";
	bool pending = word_is(state, "connecting");
	/* A datagram id that knows its peer is called connected, but has nothing to end. */
	bool connected = word_is(state, "connected") &&
			 !word_is(record_text(id, "qp_type") ?: "", "UD");
	struct victims *victims = context;

	if (!(pending || connected) || !record_get(id, "id") ||
	    !filter_matches(victims->filter, id))
		return;
	if (pending && !victims->pending_too)
		victims->nr_spared++;
	else
		record_set(victims->by_id, record_text(id, "id"), json_object_get(id));
}

/* Prints those that the kernel could still end. */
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

static void kill_rehearse(const struct victims *victims)
{
	struct json_object_iter entry;

	json_object_object_foreachC(victims->by_id, entry)
		output_item(entry.val, ID_TEMPLATE);
}

int cmd_kill(char **words)
{
	struct victims victims = {};
	size_t count;

	if (!*words)
		errx(EXIT_USAGE, "kill needs a filter, or the word \"all\"");
	victims.filter = filter_parse(words + word_is(*words, "all"), FILTER_IDS);
	victims.pending_too = filter_selects_by(victims.filter, "state") ||
			      filter_selects_by(victims.filter, "id");
	victims.by_id = allocated(json_object_new_object());

	kernel_dump(HAWSER_CMD_ID, kill_consider, &victims);
	if (dry_run)
		kill_rehearse(&victims);
	else
		kill_all(&victims);
	json_object_put(victims.by_id);
	filter_free(victims.filter);

	count = output_end();
	output_flush();
	if (!count)
		warnx("no connection matches");
	else if (dry_run)
		warnx("a dry run: nothing was ended");
	if (victims.nr_spared)
		warnx("pending connects that match: %zu; add \"state connecting\" to end them",
		      victims.nr_spared);
	return count ? EXIT_OK : EXIT_NEGATIVE;
}
