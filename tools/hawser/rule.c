// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser rule */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rule.h"

/* How long a load waits for another program's load to end. */
#define BUSY_TRIES	300
#define BUSY_PAUSE_US	100000

#define RULE_TEMPLATE \
	"pref {rule} {text}  # hits {hits}< connections {connections}>< refused {refused}>\n"

static const char usage[] =
	"Usage: hawser rule [list]\n"
	"       hawser rule add [pref N] in|out [MATCH...] ACTION...\n"
	"       hawser rule delete pref N | RULE\n"
	"       hawser rule flush | save | load FILE\n"
	"\n"
	"MATCH:   from PREFIX, to PREFIX, port N[-M][,...], interface NAME,\n"
	"         device NAME[/PORT], uid N[-M], cgroup PATH, owner NAME\n"
	"ACTION:  allow, deny, limit N [per-peer], log, set SETTING... [force]\n"
	"SETTING: dscp N, tos N, service-level N, ack-timeout TIME, rnr-timer TIME\n"
	"         keepalive TIME|off, keepalive-probes N\n"
	"  out:   mtu BYTES, source-port stable, wire-ports N[-M],\n"
	"         response-timeout TIME, retries N, packet-lifetime TIME\n"
	"  in:    backlog N\n"
	"TIME has a unit: 640us, 200ms, 2s. Rules are tried from the lowest pref.\n";

/* Ends the program if the kernel has refused a change, with the kernel's own words. */
static void check_change(int status)
{
	if (!status || !*netlink_complaint) {
		kernel_check(status);
		return;
	}
	if (status == -EINVAL || status == -ENAMETOOLONG)
		word_fail(netlink_complaint);
	errx(status == -ENOENT ? EXIT_NEGATIVE : EXIT_SYSTEM, "%s%s", word_place,
	     netlink_complaint);
}

static int send_rule(enum hawser_command command, const struct rule *rule)
{
	struct nlmsghdr *request = kernel_request(command);

	rule_put(request, rule);
	return kernel_try(request, NULL, NULL);
}

static void refuse_more(char **words)
{
	if (*words)
		word_refuse(*words, "this command takes no more words");
}

/* The rule is valid, as the module may be loaded later; but a program's name is a likely slip. */
static void warn_of_owner(const struct rule *rule)
{
	char path[sizeof("/sys/module/") + sizeof(rule->owner)];

	if (!*rule->owner || !rule->verdict)
		return;

	sprintf(path, "/sys/module/%s", rule->owner);
	for (char *dash = strchr(path, '-'); dash; dash = strchr(dash, '-'))
		*dash = '_';
	if (access(path, F_OK))
		warnx("no such module is loaded, and a verdict never matches a program's name");
}

static int rule_add(char **words)
{
	struct rule rule;

	rule_parse(words, &rule);
	if (!rule.direction)
		word_fail("a rule needs \"in\" or \"out\"; see \"hawser rule help\"");
	check_change(send_rule(HAWSER_CMD_RULE_ADD, &rule));
	warn_of_owner(&rule);
	return EXIT_OK;
}

static int rule_delete(char **words)
{
	struct rule rule;

	rule_parse(words, &rule);
	if (rule.given ? !rule.direction : !rule.pref)
		word_fail("delete needs \"pref N\", or all the words of the rule");
	check_change(send_rule(HAWSER_CMD_RULE_DELETE, &rule));
	return EXIT_OK;
}

/* If this program ends before the commit, the kernel discards the draft. */
static void replace_table(const struct rule_file *file, const char *name)
{
	int status;

	for (int tries = 1;; tries++) {
		status = kernel_try(kernel_request(HAWSER_CMD_RULE_BEGIN), NULL, NULL);
		if (status != -EBUSY || tries == BUSY_TRIES)
			break;
		usleep(BUSY_PAUSE_US);
	}
	check_change(status);

	for (size_t i = 0; i < file->count; i++) {
		status = send_rule(HAWSER_CMD_RULE_STAGE, &file->lines[i].rule);
		if (status)
			word_set_place(name, file->lines[i].number);
		check_change(status);
	}
	check_change(kernel_try(kernel_request(HAWSER_CMD_RULE_COMMIT), NULL, NULL));
}

static int rule_flush(char **words)
{
	refuse_more(words);
	replace_table(&(struct rule_file){}, NULL);
	return EXIT_OK;
}

static int rule_load(char **words)
{
	struct rule_file file;
	FILE *in;

	if (!*words)
		word_fail("load needs a file, or - for the standard input");
	refuse_more(words + 1);

	in = strcmp(*words, "-") ? fopen(*words, "re") : stdin;
	if (!in)
		err(EXIT_SYSTEM, "cannot open %s", word_escape(*words, true));
	rule_file_read(in, *words, &file);
	fclose(in);

	replace_table(&file, *words);
	free(file.lines);
	return EXIT_OK;
}

static json_object *rule_record(const struct nlmsghdr *message)
{
	json_object *record = record_parse(message);
	struct rule rule;
	char *text;
	size_t len;
	FILE *out = allocated(open_memstream(&text, &len));

	rule_get(message, &rule);
	rule_print(out, &rule);
	if (fclose(out))
		allocated(NULL);

	record_set(record, "direction",
		   json_object_new_string(rule_direction_name(rule.direction)));
	if (rule.verdict)
		record_set(record, "verdict",
			   json_object_new_string(rule_verdict_name(rule.verdict)));
	record_set(record, "text", json_object_new_string(text));
	free(text);
	return record;
}

/* The counters are in a comment, so that a line can be pasted into a file or a command. */
static void list_one(const struct nlmsghdr *message, void *context)
{
	json_object *record = rule_record(message);

	output_item(record, RULE_TEMPLATE);
	json_object_put(record);
}

static void dump_rules(netlink_reader *reader, void *context)
{
	struct nlmsghdr *request = kernel_request(HAWSER_CMD_RULE);

	request->nlmsg_flags = NLM_F_DUMP;
	kernel_check(kernel_try(request, reader, context));
}

static int rule_list(char **words)
{
	refuse_more(words);
	dump_rules(list_one, NULL);
	output_end();
	return EXIT_OK;
}

static void save_one(const struct nlmsghdr *message, void *out)
{
	struct rule rule;

	rule_get(message, &rule);
	fprintf(out, "pref %u ", rule.pref);
	rule_print(out, &rule);
	fputc('\n', out);
}

/* Nothing is written until all has been read, as half a table would load without complaint. */
static int rule_save(char **words)
{
	char *text;
	size_t len;
	FILE *out = allocated(open_memstream(&text, &len));

	if (*words)
		word_refuse(*words, "save writes to the standard output; redirect it with >");
	if (output_json)
		word_fail("the file of rules is not JSON; \"hawser -j rule list\" is");

	rule_file_print_head(out);
	dump_rules(save_one, out);
	if (fclose(out))
		allocated(NULL);
	fputs(text, stdout);
	free(text);
	return EXIT_OK;
}

static int rule_help(char **words)
{
	fputs(usage, stdout);
	return EXIT_OK;
}

int cmd_rule(char **words)
{
	/* An abbreviation means the first that it fits. */
	static const struct {
		const char *name;
		int (*run)(char **words);
	} commands[] = {
		{ "list", rule_list }, { "show", rule_list }, { "add", rule_add },
		{ "delete", rule_delete }, { "flush", rule_flush }, { "save", rule_save },
		{ "load", rule_load }, { "help", rule_help },
	};

	if (!*words)
		return rule_list(words);

	for (size_t i = 0; i < ARRAY_SIZE(commands) && **words; i++) {
		if (strncasecmp(*words, commands[i].name, strlen(*words)))
			continue;
		return words[1] && word_is(words[1], "help") ? rule_help(words) :
							       commands[i].run(words + 1);
	}
	word_refuse(*words, "no such command; try \"hawser rule help\"");
}
