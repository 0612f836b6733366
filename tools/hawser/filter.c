// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Filters: terms of the form [not] KEYWORD [OPERATOR] VALUE[,VALUE...], all of which must match. */
#include <ctype.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "filter.h"

#define FILTER_ANY	(FILTER_IDS | FILTER_FAILURES | FILTER_EVENTS)
#define FILTER_ALL	(FILTER_ANY | FILTER_MESSAGES)

/* The kernel keeps only so much of a program's name. */
#define COMM_LEN 15

typedef bool choice_matcher(const struct choice *choice, const json_object *record,
			    const char *key);

struct keyword {
	const char *names[3];	/* the later ones are those of ss(8) and rdma(8) */
	unsigned int subjects;
	const char *key;
	choice_parser *parse;
	choice_matcher *matches;
};

/* One term, and through @next the others. */
struct filter {
	struct filter *next;
	const struct keyword *keyword;
	bool negated;
	struct choices choices;
};

/* The name may be typed as it is or as it is printed. */
static bool has_name(const json_object *record, const char *key, const char *name)
{
	const char *text = record_text(record, key);
	char *escaped = word_escape(name, false);
	bool same = text && (!strcmp(text, name) || !strcmp(text, escaped));

	free(escaped);
	return same;
}

static bool match_number(const struct choice *choice, const json_object *record, const char *key)
{
	uint64_t number = record_number(record, key);

	return record_get(record, key) && number >= choice->first && number <= choice->last;
}

static bool match_word(const struct choice *choice, const json_object *record, const char *key)
{
	return record_get(record, key) && word_is(choice->name, record_text(record, key));
}

static bool match_event(const struct choice *choice, const json_object *record, const char *key)
{
	return match_word(choice, record, "event") || match_word(choice, record, "kind");
}

static bool match_interface(const struct choice *choice, const json_object *record, const char *key)
{
	return has_name(record, "interface", choice->name);
}

/* NAME or NAME/PORT. */
static bool match_device(const struct choice *choice, const json_object *record, const char *key)
{
	const char *device = record_text(record, "device");
	const char *port = record_text(record, "device_port");

	if (!device || strncmp(choice->name, device, strlen(device)))
		return false;
	device = choice->name + strlen(device);
	return !*device || (*device == '/' && port && !strcmp(device + 1, port));
}

/* ip(8) means an interface by "dev", and rdma(8) a device. */
static bool match_dev(const struct choice *choice, const json_object *record, const char *key)
{
	return match_device(choice, record, key) || match_interface(choice, record, key);
}

static bool match_address(const struct choice *choice, const json_object *record, const char *key)
{
	uint64_t port = record_number(record, strcmp(key, "local") ? "peer_port" : "local_port");

	return port >= choice->first && port <= choice->last &&
	       address_matches(&choice->pattern, record_text(record, key), port);
}

static bool match_port(const struct choice *choice, const json_object *record, const char *key)
{
	return match_number(choice, record, "local_port") ||
	       match_number(choice, record, "peer_port");
}

static bool match_owner(const struct choice *choice, const json_object *record, const char *key)
{
	const json_object *owner = record_get(record, "owner");
	char *comm = word_unescape(choice->name);
	bool same;

	comm[strnlen(comm, COMM_LEN)] = '\0';
	same = has_name(owner, "comm", choice->name) || has_name(owner, "comm", comm) ||
	       match_word(choice, owner, "module");
	free(comm);
	return same;
}

static bool match_process(const struct choice *choice, const json_object *record, const char *key)
{
	return match_number(choice, record_get(record, "owner"), key);
}

static bool is_within(const char *path, const char *top)
{
	size_t len = strlen(top);

	return !strncmp(path, top, len) && (!path[len] || path[len] == '/');
}

/* systemd's names hold "\x2d" as it stands, so the path may be typed as it is or as printed. */
static bool match_cgroup(const struct choice *choice, const json_object *record, const char *key)
{
	const char *path = record_text(record_get(record, "owner"), key);
	char *escaped = word_escape(choice->name, false);
	bool within = path && (is_within(path, choice->name) || is_within(path, escaped));

	free(escaped);
	return within;
}

/* The rule has decided, or has given a setting. */
static bool match_rule(const struct choice *choice, const json_object *record, const char *key)
{
	json_object *given;

	record_for_each(given, record_get(record, "settings"))
		if (match_number(choice, given, key))
			return true;
	return match_number(choice, record, key);
}

static const struct keyword keywords[] = {
	{ { "state" }, FILTER_ANY, "state", choice_state, match_word },
	{ { "id" }, FILTER_ANY, "id", choice_number, match_number },
	{ { "reason" }, FILTER_ANY, "reason", choice_reason, match_word },
	{ { "fault" }, FILTER_IDS, "fault", choice_reason, match_word },
	{ { "event" }, FILTER_EVENTS, NULL, choice_event, match_event },
	{ { "local", "src", "src-addr" }, FILTER_ALL, "local", choice_address, match_address },
	{ { "peer", "dst", "dst-addr" }, FILTER_ALL, "peer", choice_address, match_address },
	{ { "port", "service" }, FILTER_ANY, NULL, choice_port, match_port },
	{ { "sport", "src-port" }, FILTER_ANY, "local_port", choice_port, match_number },
	{ { "dport", "dst-port" }, FILTER_ANY, "peer_port", choice_port, match_number },
	{ { "device", "link" }, FILTER_ALL, NULL, choice_name, match_device },
	{ { "interface" }, FILTER_ANY, NULL, choice_name, match_interface },
	{ { "dev" }, FILTER_ALL, NULL, choice_name, match_dev },
	{ { "owner", "comm" }, FILTER_ANY, NULL, choice_name, match_owner },
	{ { "uid", "user" }, FILTER_ANY, "uid", choice_user, match_process },
	{ { "pid" }, FILTER_ANY, "pid", choice_number, match_process },
	{ { "cgroup" }, FILTER_ANY, "cgroup", choice_cgroup, match_cgroup },
	{ { "netns" }, FILTER_ANY, "netns", choice_netns, match_number },
	{ { "rule" }, FILTER_ANY, "rule", choice_number, match_rule },
	{ { "since" }, FILTER_IDS | FILTER_FAILURES, "age_ms", choice_age, match_number },
	{ { "direction" }, FILTER_IDS | FILTER_EVENTS, "direction", choice_direction, match_word },
	{ { "port-space", "ps" }, FILTER_ANY, "port_space", choice_port_space, match_word },
	{ { "qpn", "lqpn" }, FILTER_IDS | FILTER_EVENTS, "qpn", choice_number, match_number },
	{ { "qp-type" }, FILTER_IDS | FILTER_EVENTS, "qp_type", choice_qp_type, match_word },
	{ { "qp-state" }, FILTER_IDS, "qp_state", choice_qp_state, match_word },
};

static const struct keyword *keyword_find(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		for (size_t n = 0; n < ARRAY_SIZE(keywords->names) && keywords[i].names[n]; n++)
			if (word_is(word, keywords[i].names[n]))
				return &keywords[i];
	return NULL;
}

/* An operator is the set of those of these in which a record's value may lie. */
enum {
	BELOW = 1,
	EQUAL = 2,
	ABOVE = 4,
};

/* Returns 0 if the word is no operator. */
static unsigned int operator_find(const char *word)
{
	static const struct {
		const char *names[3];
		unsigned int relation;
	} operators[] = {
		{ { "=", "==", "eq" }, EQUAL }, { { "!=", "ne", "neq" }, BELOW | ABOVE },
		{ { "<", "lt" }, BELOW }, { { "<=", "le", "leq" }, BELOW | EQUAL },
		{ { ">", "gt" }, ABOVE }, { { ">=", "ge", "geq" }, ABOVE | EQUAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		for (size_t n = 0; n < ARRAY_SIZE(operators->names) && operators[i].names[n]; n++)
			if (word_is(word, operators[i].names[n]))
				return operators[i].relation;
	return 0;
}

/* Turns a comparison into the range that it stands for. */
static void term_compare(struct filter *term, const char *operator)
{
	unsigned int relation = operator_find(operator);
	struct choice *range = term->choices.items;
	uint64_t number = range->first;

	term->negated ^= relation == (BELOW | ABOVE);
	if (relation == EQUAL || relation == (BELOW | ABOVE))
		return;
	if (term->choices.count != 1 || range->name || range->last != number ||
	    term->keyword->parse == choice_address)
		word_refuse(operator, "this compares with one number only");
	if ((relation == BELOW && !number) || (relation == ABOVE && number == UINT64_MAX))
		word_refuse(operator, "no number lies beyond that one");

	range->first = relation & BELOW ? 0 : number + !(relation & EQUAL);
	range->last = relation & ABOVE ? UINT64_MAX : number - !(relation & EQUAL);
}

/* A list may have a space after each comma, and so take several words. Returns the next word. */
static char **term_parse_values(struct filter *term, char **words)
{
	const struct keyword *keyword = term->keyword;
	bool continued;

	/* A path or a program's name may itself hold a comma. */
	if (keyword->matches == match_cgroup || keyword->matches == match_owner)
		keyword->parse(&term->choices, *words);
	if (keyword->matches == match_cgroup)
		return words + 1;

	do {
		char *list = allocated(strdup(*words)), *rest = list, *item;

		continued = false;
		while ((item = strsep(&rest, ","))) {
			item = word_trim(item);
			if (*item)
				keyword->parse(&term->choices, item);
			else if (!rest && item != list && words[1])
				continued = true;
			else
				word_refuse(*words, "the list has an empty item");
		}
		free(list);
	} while (words++, continued);
	return words;
}

struct mention {
	const struct keyword *keyword;
	const struct choice *choice;
	bool found;
};

static void mention_find(json_object *record, void *context)
{
	struct mention *mention = context;

	mention->found |= mention->keyword->matches(mention->choice, record, NULL);
}

/* Ids and failures outlive their device and their interface, which may then still be named. */
static bool is_mentioned(const struct keyword *keyword, const struct choice *choice)
{
	struct mention mention = { keyword, choice, false };

	if (!kernel_is_loaded())
		return false;
	kernel_dump(HAWSER_CMD_FAILURE, mention_find, &mention);
	if (!mention.found)
		kernel_dump(HAWSER_CMD_ID, mention_find, &mention);
	return mention.found;
}

static bool interface_exists(const char *name)
{
	char *plain = word_unescape(name);
	bool exists = if_nametoindex(name) || if_nametoindex(plain);

	free(plain);
	return exists;
}

/* A mistyped name would match nothing, and after "not" everything. */
static void term_check_names(const struct filter *term)
{
	choice_matcher *matches = term->keyword->matches;
	bool device = matches == match_device || matches == match_dev;
	bool interface = matches == match_interface || matches == match_dev;

	for (size_t i = 0; i < term->choices.count && (device || interface); i++) {
		const struct choice *choice = &term->choices.items[i];

		if ((interface && interface_exists(choice->name)) ||
		    (device && device_exists(choice->name)) || is_mentioned(term->keyword, choice))
			continue;
		word_refuse(choice->name,
			    !interface ? "no such RDMA device or port in this network namespace" :
			    !device ? "no such interface in this network namespace" :
			    "no such RDMA device or interface in this network namespace");
	}
}

/* As in ss(8), a state may stand without its keyword. */
static bool is_bare_state(const char *word, enum filter_subject subject)
{
	char *first = allocated(strndup(word, strcspn(word, ",")));
	bool is_state = subject & FILTER_ANY && choice_is_state(first);

	free(first);
	return is_state;
}

/* Returns the word after the term. */
static char **term_parse(struct filter *term, char **words, enum filter_subject subject)
{
	const char *operator = "=";

	while (word_is(*words, "not") || word_is(*words, "!") || word_is(*words, "exclude")) {
		term->negated = !term->negated;
		word_value(words++);
	}

	term->keyword = keyword_find(*words);
	if (term->keyword) {
		if (!(term->keyword->subjects & subject))
			word_refuse(*words, "this command cannot filter by that");
		word_value(words++);
		/* A program or a device may be called "lt". */
		if (words[1] && operator_find(*words) &&
		    !(term->keyword->parse == choice_name && isalpha((unsigned char)**words))) {
			operator = *words;
			word_value(words++);
		}
	} else if (word_is(*words, "or")) {
		word_refuse(*words, "write alternatives as a list, as in \"port 4420,20049\"");
	} else if (is_bare_state(*words, subject)) {
		term->keyword = keyword_find("state");
	} else {
		word_refuse(*words, "no such filter; try \"hawser help filter\"");
	}

	words = term_parse_values(term, words);
	term_compare(term, operator);
	term_check_names(term);
	return words;
}

/* Returns NULL, which matches everything, if there are no words. */
struct filter *filter_parse(char **words, enum filter_subject subject)
{
	struct filter *first = NULL;

	while (*words) {
		struct filter *term = allocated(calloc(1, sizeof(*term)));

		if (first && word_is(*words, "and"))
			word_value(words++);
		words = term_parse(term, words, subject);
		term->next = first;
		first = term;
	}
	return first;
}

static bool term_matches(const struct filter *term, const json_object *record)
{
	for (size_t i = 0; i < term->choices.count; i++)
		if (term->keyword->matches(&term->choices.items[i], record, term->keyword->key))
			return !term->negated;
	return term->negated;
}

bool filter_matches(const struct filter *filter, const json_object *record)
{
	for (; filter; filter = filter->next)
		if (!term_matches(filter, record))
			return false;
	return true;
}

/* Whether the filter has this keyword, and not after "not". */
bool filter_selects_by(const struct filter *filter, const char *keyword)
{
	for (; filter; filter = filter->next)
		if (filter->keyword == keyword_find(keyword) && !filter->negated)
			return true;
	return false;
}

void filter_free(struct filter *filter)
{
	while (filter) {
		struct filter *next = filter->next;

		choices_free(&filter->choices);
		free(filter);
		filter = next;
	}
}
