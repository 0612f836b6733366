// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser report: what a bug report needs. A part that cannot be had says why. */
#include <errno.h>
#include <glob.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hawser.h"

#define SYSLOG_ACTION_READ_ALL	3
#define KERNEL_LOG_BYTES	(64 << 10)
#define MAX_WORDS		8

#define PORTS "/sys/class/infiniband/*/ports/*/"

/* None of these sends a packet or changes anything. */
static const struct command {
	const char *words[MAX_WORDS];
	bool takes_all_netns;
} commands[] = {
	{ .words = { "hawser", "version" } },
	{ .words = { "uname", "-a" } },
	{ .words = { "hawser", "why" }, .takes_all_netns = true },
	{ .words = { "hawser", "list" }, .takes_all_netns = true },
	{ .words = { "hawser", "stats" }, .takes_all_netns = true },
	{ .words = { "hawser", "rule", "list" } },
	{ .words = { "hawser", "addresses", "all" } },
	{ .words = { "rdma", "system", "show" } },
	{ .words = { "rdma", "link", "show" } },
	{ .words = { "rdma", "resource", "show" } },
	{ .words = { "ip", "-details", "address", "show" } },
	{ .words = { "ip", "rule", "show" } },
	{ .words = { "ip", "-6", "rule", "show" } },
	{ .words = { "ip", "route", "show", "table", "all" } },
	{ .words = { "ip", "neighbour", "show" } },
};

static const struct files {
	const char *title;
	const char *pattern;
	const char *boring;	/* a line that is left out */
} files[] = {
	{ "system", "/{etc/os-release,proc/cmdline,proc/uptime,proc/sys/kernel/tainted}", "" },
	{ "settings", "/{etc/hawser/*,proc/sys/net/{rdma_cm,rdma_ucm,iw_cm}/*}", "" },
	{ "parameters", "/sys/module/{rdma_cm,rdma_ucm,ib_cm,iw_cm,hawser_addr}/parameters/*", "" },
	{ "defaults of ports", "/sys/kernel/config/rdma_cm/*/ports/*/*", "" },
	{ "devices", "/sys/class/infiniband/*/{node_type,fw_ver,hca_type,board_id}", "" },
	{ "ports", PORTS "{state,phys_state,link_layer,rate,lid,sm_lid}", "" },
	{ "GIDs", PORTS "gids/*", "0000:0000:0000:0000:0000:0000:0000:0000" },
	{ "counters of ib_cm", PORTS "cm_*/*", "0" },
	{ "modules", "/proc/modules", "" },
};

static void report_command(const struct command *command)
{
	const char *words[MAX_WORDS + 1] = {};
	bool ours = !strcmp(command->words[0], "hawser");
	posix_spawn_file_actions_t actions;
	size_t count = 0;
	pid_t child;
	int error;

	for (size_t i = 0; command->words[i]; i++) {
		words[count++] = command->words[i];
		if (!i && all_netns && command->takes_all_netns)
			words[count++] = "-a";
	}

	printf("\n==");
	for (size_t i = 0; i < count; i++)
		printf(" %s", words[i]);
	putchar('\n');
	output_flush();

	if (posix_spawn_file_actions_init(&actions) ||
	    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO))
		allocated(NULL);
	error = posix_spawnp(&child, ours ? "/proc/self/exe" : words[0], &actions, NULL,
			     (char **)words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		printf("cannot run it: %s\n", strerror(error));
	else
		waitpid(child, NULL, 0);
}

static void print_escaped(const char *text, char end)
{
	char *escaped = word_escape(text, true);

	printf("%s%c", escaped, end);
	free(escaped);
}

static void report_file(const char *path, const char *boring)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size;

	if (!file) {
		int error = errno;

		print_escaped(path, ':');
		printf(" cannot read it: %s\n", strerror(error));
		return;
	}
	while (getline(&line, &size, file) > 0) {
		const char *text = word_trim(line);

		if (!*text || !strcmp(text, boring))
			continue;
		print_escaped(path, ':');
		putchar(' ');
		print_escaped(text, '\n');
	}
	free(line);
	fclose(file);
}

static void report_files(const struct files *wanted)
{
	glob_t found = {};

	printf("\n== %s\n", wanted->title);
	glob(wanted->pattern, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		report_file(found.gl_pathv[i], wanted->boring);
	globfree(&found);
}

/* The kernel gives the newest whole lines that fit. */
static void report_kernel_log(void)
{
	char *log = allocated(calloc(1, KERNEL_LOG_BYTES + 1)), *rest = log, *line;

	printf("\n== kernel log\n");
	if (klogctl(SYSLOG_ACTION_READ_ALL, log, KERNEL_LOG_BYTES) < 0)
		printf("cannot read it: %s\n", strerror(errno));
	while ((line = strsep(&rest, "\n")) && rest)
		print_escaped(line, '\n');
	free(log);
}

int cmd_report(char **words)
{
	json_object *heading;

	if (*words)
		word_refuse(*words, "report takes no further word; redirect its output to a file");
	if (output_json)
		errx(EXIT_USAGE, "a report is text, and has no JSON");

	heading = watch_note("report");
	output_record(heading, "Hawser report, {time}{zone}\n");
	json_object_put(heading);

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		report_command(&commands[i]);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		report_files(&files[i]);
	report_kernel_log();

	if (geteuid())
		warnx("only root's report is complete");
	return EXIT_OK;
}
