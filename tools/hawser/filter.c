// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Filters: pairs of a keyword and a value, all of which must match. */
#include <stdlib.h>
#include <string.h>

#include "hawser.h"

#define FILTER_ANY (FILTER_IDS | FILTER_FAILURES | FILTER_EVENTS)

struct keyword {
	const char *name;
	unsigned int subjects;
	const char *key;
	void (*parse)(struct filter *filter);
	bool (*matches)(const struct filter *filter, const json_object *record);
};

struct filter {
	struct filter *next;
	const struct keyword *keyword;
	const char *word;
	uint64_t number;
	struct pattern pattern;
};

static void parse_number(struct filter *filter)
{
	filter->number = word_number(filter->word, UINT64_MAX, "not a number");
}

static void parse_port(struct filter *filter)
{
	filter->number = word_number(filter->word + (*filter->word == ':'), UINT16_MAX,
				     "not a port from 0 to 65535");
}

static void parse_time(struct filter *filter)
{
	filter->number = word_milliseconds(filter->word);
}

static void parse_address(struct filter *filter)
{
	address_parse_pattern(filter->word, &filter->pattern);
}

static void parse_reason(struct filter *filter)
{
	for (int reason = HAWSER_REASON_NONE + 1; reason < HAWSER_NR_REASONS; reason++)
		if (word_is(filter->word, reason_names[reason]))
			return;
	word_refuse(filter->word, "no such reason; \"hawser stats all\" lists them");
}

/* The states are the kernel's to name. */
static void parse_state(struct filter *filter)
{
	json_object *stats = kernel_ask(kernel_request(HAWSER_CMD_STATS)), *counter;
	bool known = false;

	record_for_each(counter, record_get(stats, "states"))
		known |= word_is(filter->word, record_text(counter, "state") ?: "");
	json_object_put(stats);
	if (!known)
		word_refuse(filter->word, "no such state; \"hawser stats all\" lists them");
}

static bool has_number(const json_object *record, const char *key, uint64_t number)
{
	return record_get(record, key) && record_number(record, key) == number;
}

/* The name may be typed as it is or as it is printed. */
static bool has_name(const json_object *record, const char *key, const char *name)
{
	const char *text = record_text(record, key);
	char *escaped = word_escape(name, false);
	bool same = text && (!strcmp(text, name) || !strcmp(text, escaped));

	free(escaped);
	return same;
}

static bool match_number(const struct filter *filter, const json_object *record)
{
	return has_number(record, filter->keyword->key, filter->number);
}

static bool match_word(const struct filter *filter, const json_object *record)
{
	return word_is(filter->word, record_text(record, filter->keyword->key) ?: "");
}

static bool match_interface(const struct filter *filter, const json_object *record)
{
	return has_name(record, "interface", filter->word);
}

/* NAME or NAME/PORT. */
static bool match_device(const struct filter *filter, const json_object *record)
{
	const char *device = record_text(record, "device");
	const char *port = record_text(record, "device_port");

	if (!device || strncmp(filter->word, device, strlen(device)))
		return false;
	device = filter->word + strlen(device);
	return !*device || (*device == '/' && port && !strcmp(device + 1, port));
}

/* ip(8) means an interface by "dev", and rdma(8) a device. */
static bool match_dev(const struct filter *filter, const json_object *record)
{
	return match_device(filter, record) || match_interface(filter, record);
}

static bool match_local(const struct filter *filter, const json_object *record)
{
	return address_matches(&filter->pattern, record_text(record, "local"),
			       record_number(record, "local_port"));
}

static bool match_peer(const struct filter *filter, const json_object *record)
{
	return address_matches(&filter->pattern, record_text(record, "peer"),
			       record_number(record, "peer_port"));
}

static bool match_port(const struct filter *filter, const json_object *record)
{
	return has_number(record, "local_port", filter->number) ||
	       has_number(record, "peer_port", filter->number);
}

static bool match_owner(const struct filter *filter, const json_object *record)
{
	const json_object *owner = record_get(record, "owner");

	return has_name(owner, "comm", filter->word) ||
	       word_is(filter->word, record_text(owner, "module") ?: "");
}

static bool match_owner_number(const struct filter *filter, const json_object *record)
{
	return match_number(filter, record_get(record, "owner"));
}

/* The rule has decided, or has given a setting. */
static bool match_rule(const struct filter *filter, const json_object *record)
{
	json_object *given;

	record_for_each(given, record_get(record, "settings"))
		if (match_number(filter, given))
			return true;
	return match_number(filter, record);
}

static bool match_since(const struct filter *filter, const json_object *record)
{
	return record_number(record, "age_ms") <= filter->number;
}

static const struct keyword keywords[] = {
	{ "id", FILTER_ANY, "id", parse_number, match_number },
	{ "state", FILTER_ANY, "state", parse_state, match_word },
	{ "reason", FILTER_ANY, "reason", parse_reason, match_word },
	{ "local", FILTER_ANY | FILTER_MESSAGES, NULL, parse_address, match_local },
	{ "src", FILTER_ANY | FILTER_MESSAGES, NULL, parse_address, match_local },
	{ "peer", FILTER_ANY | FILTER_MESSAGES, NULL, parse_address, match_peer },
	{ "dst", FILTER_ANY | FILTER_MESSAGES, NULL, parse_address, match_peer },
	{ "port", FILTER_ANY, NULL, parse_port, match_port },
	{ "device", FILTER_ANY | FILTER_MESSAGES, NULL, NULL, match_device },
	{ "interface", FILTER_ANY, NULL, NULL, match_interface },
	{ "dev", FILTER_ANY | FILTER_MESSAGES, NULL, NULL, match_dev },
	{ "owner", FILTER_ANY, NULL, NULL, match_owner },
	{ "uid", FILTER_ANY, "uid", parse_number, match_owner_number },
	{ "pid", FILTER_IDS | FILTER_FAILURES, "pid", parse_number, match_owner_number },
	{ "rule", FILTER_ANY, "rule", parse_number, match_rule },
	{ "since", FILTER_IDS | FILTER_FAILURES, NULL, parse_time, match_since },
};

static const struct keyword *keyword_find(const char *word, enum filter_subject subject)
{
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (!word_is(word, keywords[i].name))
			continue;
		if (!(keywords[i].subjects & subject))
			word_refuse(word, "this command cannot filter by that");
		return &keywords[i];
	}
	word_refuse(word, "no such filter; try \"hawser help\"");
}

/* Returns NULL, which matches everything, if there are no words. */
struct filter *filter_parse(char **words, enum filter_subject subject)
{
	struct filter *first = NULL;

	for (; *words; words += 2) {
		struct filter *filter = allocated(calloc(1, sizeof(*filter)));

		filter->keyword = keyword_find(*words, subject);
		filter->word = word_value(words);
		if (filter->keyword->parse)
			filter->keyword->parse(filter);
		filter->next = first;
		first = filter;
	}
	return first;
}

bool filter_matches(const struct filter *filter, const json_object *record)
{
	for (; filter; filter = filter->next)
		if (!filter->keyword->matches(filter, record))
			return false;
	return true;
}

void filter_free(struct filter *filter)
{
	while (filter) {
		struct filter *next = filter->next;

		free(filter);
		filter = next;
	}
}
