// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser list */
#include "hawser.h"

static void list_one(json_object *id, void *filter)
{
	if (filter_matches(filter, id))
		output_item(id, ID_TEMPLATE);
}

int cmd_list(char **words)
{
	struct filter *filter = filter_parse(words, FILTER_IDS);

	kernel_dump(HAWSER_CMD_ID, list_one, filter);
	output_end();
	filter_free(filter);
	return EXIT_OK;
}
