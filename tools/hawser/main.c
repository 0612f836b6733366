// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The options, and the choice of a command. */
#include <fcntl.h>
#include <getopt.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hawser.h"

static const char *const usage[] = {
	"Usage: hawser [-j] [-p] [-n NETNS] COMMAND",
	"",
	"  list [FILTER]              every id",
	"  why [FILTER]               recent failures, and what to try",
	"  route DST [from SRC] [interface NAME] [port N] [owner NAME] [uid N]",
	"                             how RDMA would reach DST, or the step that fails",
	"  addresses [all]            the local addresses that RDMA can use",
	"  watch [FILTER]             events and failures as they happen",
	"  watch messages [FILTER]    what ib_cm sends, receives and drops",
	"  capture FILE [count N] [FILTER]",
	"                             those messages, as a file for Wireshark",
	"  stats [prometheus]         counters, and set-up latency by phase",
	"  kill FILTER | all          disconnect connections",
	"  rule [COMMAND]             allow, deny and tune connections; see \"rule help\"",
	"",
	"FILTER is any of: id N, state NAME, reason NAME, local ADDRESS, peer ADDRESS,",
	"  port N, device NAME, interface NAME, owner NAME, pid N, uid N, rule N,",
	"  since TIME",
	"ADDRESS is HOST[/BITS][:PORT] or :PORT; put an IPv6 HOST in [] before a port.",
	"",
	"  -j, --json    -p, --pretty    -n, --netns NETNS    -V, --version    -h, --help",
};

static int print_usage(FILE *out, int status)
{
	for (size_t i = 0; i < ARRAY_SIZE(usage); i++)
		fprintf(out, "%s\n", usage[i]);
	return status;
}

static int cmd_help(char **words)
{
	return print_usage(stdout, EXIT_OK);
}

/* An abbreviation means the first that it fits. */
static const struct {
	const char *name;
	int (*run)(char **words);
} commands[] = {
	{ "list", cmd_list },
	{ "why", cmd_why },
	{ "route", cmd_route },
	{ "addresses", cmd_addresses },
	{ "watch", cmd_watch },
	{ "stats", cmd_stats },
	{ "kill", cmd_kill },
	{ "rule", cmd_rule },
	{ "capture", cmd_capture },
	{ "help", cmd_help },
};

static int run_command(char **words)
{
	if (!words[0])
		return print_usage(stderr, EXIT_USAGE);
	for (char **word = words; *word; word++)
		*word = word_trim(*word);

	for (size_t i = 0; i < ARRAY_SIZE(commands) && *words[0]; i++) {
		if (strncasecmp(words[0], commands[i].name, strlen(words[0])))
			continue;
		if (words[1] && word_is(words[1], "help") && commands[i].run != cmd_rule)
			return cmd_help(words);
		return commands[i].run(words + 1);
	}
	word_refuse(words[0], "no such command; try \"hawser help\"");
}

static void enter_namespace(const char *name)
{
	char *path;
	int fd;

	if (!*name)
		word_refuse(name, "not the name of a network namespace");
	if (asprintf(&path, "%s%s", strchr(name, '/') ? "" : "/run/netns/", name) < 0)
		allocated(NULL);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || setns(fd, CLONE_NEWNET))
		err(EXIT_SYSTEM, "cannot enter the network namespace %s", word_escape(path, true));
	close(fd);
	free(path);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "pretty", no_argument, NULL, 'p' },
		{ "netns", required_argument, NULL, 'n' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};

	for (;;) {
		switch (getopt_long_only(argc, argv, "jpn:Vh", options, NULL)) {
		case -1:
			return run_command(argv + optind);
		case 'j':
			output_json = true;
			break;
		case 'p':
			output_pretty = true;
			break;
		case 'n':
			enter_namespace(word_trim(optarg));
			break;
		case 'V':
			puts("hawser " HAWSER_VERSION);
			return EXIT_OK;
		case 'h':
			return print_usage(stdout, EXIT_OK);
		default:
			return EXIT_USAGE;
		}
	}
}

int main(int argc, char **argv)
{
	int status = run(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		err(EXIT_SYSTEM, "cannot write the output");
	return status;
}
