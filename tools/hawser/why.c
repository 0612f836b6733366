// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser why */
#include <unistd.h>

#include "hawser.h"

static void why_one(json_object *failure, void *filter)
{
	if (!filter_matches(filter, failure))
		return;
	explain(failure);
	record_stamp_ago(failure, record_number(failure, "age_ms"));
	output_item(failure, record_number(failure, "count") > 1 ?
		    "{age_ms} ago, {count} times: " FAILURE_TEMPLATE :
		    "{age_ms} ago: " FAILURE_TEMPLATE);
}

int cmd_why(char **words)
{
	struct filter *filter = filter_parse(words, FILTER_FAILURES);

	kernel_dump(HAWSER_CMD_FAILURE, why_one, filter);
	if (!output_end() && !output_json)
		warnx("no recent failure%s in %s network namespace%s", filter ? " matches" : "",
		      all_netns ? "any" : "this",
		      geteuid() ? "; without CAP_NET_ADMIN you see only your own" : "");
	filter_free(filter);
	return EXIT_OK;
}
