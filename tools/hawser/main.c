// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The options, and the choice of a command. */
#include <getopt.h>
#include <string.h>

#include "hawser.h"

bool all_netns, dry_run;

enum {
	TAKES_ALL_NETNS = 1,
	TAKES_DRY_RUN = 2,
};

static int cmd_help(char **words);

/* An abbreviation means the first that it fits, so new commands go at the end. */
static const struct command {
	const char *name;
	int (*run)(char **words);
	unsigned int options;
} commands[] = {
	{ "list", cmd_list, TAKES_ALL_NETNS },
	{ "why", cmd_why, TAKES_ALL_NETNS },
	{ "route", cmd_route, 0 },
	{ "addresses", cmd_addresses, 0 },
	{ "watch", cmd_watch, TAKES_ALL_NETNS },
	{ "stats", cmd_stats, TAKES_ALL_NETNS },
	{ "kill", cmd_kill, TAKES_DRY_RUN },
	{ "rule", cmd_rule, 0 },
	{ "capture", cmd_capture, 0 },
	{ "help", cmd_help, 0 },
	{ "audit", cmd_audit, TAKES_ALL_NETNS },
	{ "report", cmd_report, TAKES_ALL_NETNS },
	{ "version", cmd_version, 0 },
	{ "ping", cmd_ping, 0 },
};

static const struct command *command_find(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands) && *word; i++)
		if (!strncasecmp(word, commands[i].name, strlen(word)))
			return &commands[i];
	word_refuse(word, "no such command; try \"hawser help\"");
}

static int cmd_help(char **words)
{
	const struct command *command;

	if (*words && help_print(word_is(*words, "filters") ? "filter" : *words))
		return EXIT_OK;

	command = command_find(*words ?: "help");
	if (command->run == cmd_rule)
		return cmd_rule((char *[]){ "help", NULL });
	if (!help_print(command->name))
		help_print_summary(stdout);
	return EXIT_OK;
}

static int run_command(char **words, bool wants_help)
{
	const struct command *command;

	for (char **word = words; *word; word++)
		*word = word_trim(*word);
	if (wants_help)
		return cmd_help(words);
	if (!words[0]) {
		help_print_summary(stderr);
		return EXIT_USAGE;
	}

	command = command_find(words[0]);
	if (words[1] && word_is(words[1], "help"))
		return cmd_help(words);
	if (all_netns && !(command->options & TAKES_ALL_NETNS))
		word_refuse(command->name, "this command is for one namespace; use -n, not -a");
	if (dry_run && !(command->options & TAKES_DRY_RUN))
		word_refuse(command->name, "--dry-run is only for kill");
	return command->run(words + 1);
}

static int run_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "pretty", no_argument, NULL, 'p' },
		{ "netns", required_argument, NULL, 'n' },
		{ "all-netns", no_argument, NULL, 'a' },
		{ "dry-run", no_argument, NULL, 'd' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool wants_help = false;

	for (;;) {
		switch (getopt_long_only(argc, argv, "jpn:aVh", options, NULL)) {
		case -1:
			return run_command(argv + optind, wants_help);
		case 'j':
			output_json = true;
			break;
		case 'p':
			output_pretty = true;
			break;
		case 'n':
			namespace_enter(word_trim(optarg));
			break;
		case 'a':
			all_netns = true;
			break;
		case 'd':
			dry_run = true;
			break;
		case 'V':
			printf("hawser %s\n", version_of_tool);
			return EXIT_OK;
		case 'h':
			wants_help = true;
			break;
		default:
			return EXIT_USAGE;
		}
	}
}

int main(int argc, char **argv)
{
	int status = run_options(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		err(EXIT_SYSTEM, "cannot write the output");
	return status;
}
