// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * syntax EXAMPLE [SEED [ROUNDS]]: tests the tool's reading and writing of rules, with no
 * kernel. It checks what chosen lines mean, and then fuzzes the reader with mutations of
 * the example file. Whatever is accepted must survive a save and a load, and a netlink
 * message. With only "-" it prints the rules of the standard input as they would be saved.
 */
#include <linux/genetlink.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "../../tools/hawser/rule.h"

#define MAX_TEXT 8192

static jmp_buf refusal;
static char complaint[4 * MAX_TEXT];
static unsigned int failures;

/* Takes the place of the C library's, so that a refused file does not end the test. */
void errx(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(complaint, sizeof(complaint), format, arguments);
	va_end(arguments);
	longjmp(refusal, 1);
}

/* Returns false, with the complaint set, if the text is refused. */
static bool load(const char *text, size_t len, struct rule_file *file)
{
	FILE *in = len ? fmemopen((void *)text, len, "r") : fopen("/dev/null", "r");

	if (setjmp(refusal)) {
		fclose(in);
		free(file->lines);
		return false;
	}
	rule_file_read(in, "file", file);
	fclose(in);
	return true;
}

static char *save(const struct rule_file *file, bool with_head)
{
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	if (with_head)
		rule_file_print_head(out);
	for (size_t i = 0; i < file->count; i++) {
		fprintf(out, "pref %u ", file->lines[i].rule.pref);
		rule_print(out, &file->lines[i].rule);
		fputc('\n', out);
	}
	fclose(out);
	return text;
}

static void fail(const char *what, const char *text, const char *result)
{
	printf("not ok - %s\n# given: %s\n# got: %s\n", what, word_escape(text, true), result);
	failures++;
}

static const struct {
	const char *text;
	const char *saved;
} meanings[] = {
	{ "out deny\nin log", "pref 100 out deny\npref 110 in log\n" },
	{ "pref 205 in log\npref 5 out log\nin deny\n",
	  "pref 5 out log\npref 205 in log\npref 210 in deny\n" },
	{ "\xef\xbb\xbfVERSION 1\r\n\r\n\tIn  Port\t1 DENY # x\r\n", "pref 100 in port 1 deny\n" },
	{ "# a comment\rin deny\r", "pref 100 in deny\n" },
	{ "version 1", "" },
	{ "hawser rule add in from 'all' port 1, 2-3 limit 0 per_peer",
	  "pref 100 in port 1,2-3 limit 0 per-peer\n" },
	{ "in from 10.1.2.3/8 to ::ffff:10.0.0.0/112 deny",
	  "pref 100 in from 10.0.0.0/8 to 10.0.0.0/16 deny\n" },
	{ "in from 0.0.0.0/0 to [FD00::1]/0 deny", "pref 100 in from 0.0.0.0/0 to ::/0 deny\n" },
	{ "out owner [rpcrdma] cgroup /sys/fs/cgroup/a//b\\x2dc/ force tos 0x68",
	  "pref 100 out cgroup /a/b\\x2dc owner rpcrdma set dscp 26 force\n" },
	{ "out set response-timeout 1.5s packet-lifetime 1ms",
	  "pref 100 out set response-timeout 1500ms packet-lifetime 8\n" },
	{ "in set ack-timeout 67ms rnr-timer 12",
	  "pref 100 in set ack-timeout 14 rnr-timer 640us\n" },
	{ "in set keepalive 1500ms keepalive-probes 5",
	  "pref 100 in set keepalive 1500ms keepalive-probes 5\n" },
	{ "out set keepalive off", "pref 100 out set keepalive off\n" },
	{ "in set ack-timeout 1us rnr-timer 0",
	  "pref 100 in set ack-timeout 1 rnr-timer 655.36ms\n" },
};

static const struct {
	const char *text;
	const char *complaint;
} faults[] = {
	{ "", "file: there is no rule" },
	{ "# only this\n", "file: there is no rule" },
	{ "version 2\nin deny", "file:1: \"2\": this hawser reads only version 1" },
	{ "in deny\r\n\r\nin port 65536 deny", "file:3: \"65536\": not a port" },
	{ "in deny\nversion 1", "file:2: \"version\": the version must come before" },
	{ "in deny\npref 100 out deny", "file:2: line 1 already has the preference 100" },
	{ "pref 4294967295 in deny\nin deny", "file:2: no preference is left" },
	{ "port 1 deny", "file:1: a rule needs \"in\" or \"out\"" },
	{ "in allow deny", "file:1: \"deny\": this repeats or contradicts" },
	{ "in port 9-1 deny", "file:1: \"9-1\": a range starts" },
	{ "in port 1,,2 deny", "file:1: \"\": not a port" },
	{ "in from 10.0.0.1:1 deny", "file:1: \"10.0.0.1:1\": write the service's port" },
	{ "out set response-timeout 200", "file:1: \"200\": not a time with its unit" },
	{ "out set rnr-timer 1,5ms", "file:1: \"1,5ms\": not a time" },
	{ "out set dscp 64", "file:1: \"64\": not a DSCP" },
	{ "out set mtu 1500", "file:1: \"1500\": not a path MTU" },
	{ "out set keepalive 5", "file:1: \"5\": not a time" },
	{ "out set keepalive 99ms", "file:1: \"99ms\": not a time" },
	{ "in set retries 1", "file:1: \"retries\": the connecting side chooses" },
};

static const char *saved_or_refused(const char *text)
{
	struct rule_file file;

	return load(text, strlen(text), &file) ? save(&file, false) : complaint;
}

static void check_chosen_lines(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		const char *text = meanings[i].text;
		const char *result = saved_or_refused(text);

		if (strcmp(result, meanings[i].saved))
			fail("a file means what it says", text, result);
	}
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		const char *text = faults[i].text;
		const char *result = saved_or_refused(text);

		if (strncmp(result, faults[i].complaint, strlen(faults[i].complaint)))
			fail("a fault is named with its line", text, result);
	}
}

static bool survives_netlink(const struct rule *rule)
{
	static long buffer[256];
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct rule copy;

	mnl_nlmsg_put_extra_header(message, GENL_HDRLEN);
	rule_put(message, rule);
	rule_get(message, &copy);
	return !memcmp(rule, &copy, sizeof(copy));
}

static void check_round_trip(const struct rule_file *file, const char *text)
{
	char *saved = save(file, true);
	struct rule_file again;
	bool same;

	if (!load(saved, strlen(saved), &again)) {
		fail("what is saved can be loaded", text, complaint);
		return;
	}
	same = again.count == file->count;
	for (size_t i = 0; same && i < file->count; i++)
		same = !memcmp(&file->lines[i].rule, &again.lines[i].rule, sizeof(struct rule)) &&
		       survives_netlink(&file->lines[i].rule);
	if (!same)
		fail("save and then load gives the same table", text, saved);
	free(again.lines);
	free(saved);
}

/* Replaces @cut bytes at @at by @len bytes of @with. */
static size_t splice(char *text, size_t size, size_t at, size_t cut, const char *with, size_t len)
{
	if (cut > size - at)
		cut = size - at;
	if (size - cut + len >= MAX_TEXT)
		return size;
	memmove(text + at + len, text + at + cut, size - at - cut + 1);
	memcpy(text + at, with, len);
	return size - cut + len;
}

static size_t mutate(char *text, size_t size, const char *example)
{
	static const char *const pieces[] = {
		"0", "1", "9", "65535", "65536", "4294967295", "99999999999999999999", "-", ",",
		", ", "/", ".", "..", ":", "::", "::ffff:", "[", "]", "%", "#", "\"", "'", "\\x",
		"\\x23", "\\x00", "\\x2f", "\\x5b", "\r", "\n", "\t", " ", "ms", "us", "0x",
		"e9", "*", "all", "\xef\xbb\xbf", "/sys/fs/cgroup", "0::", "pref ",
	};
	size_t at = random() % (size + 1), from = random() % strlen(example);
	const char *piece = pieces[random() % ARRAY_SIZE(pieces)];
	char run[300];

	switch (random() % 6) {
	case 0:
		return splice(text, size, at, 1, &(char){ random() }, 1);
	case 1:
		return splice(text, size, at, 1 + random() % 8, "", 0);
	case 2:
		/* A keyword with its value, from anywhere in the example. */
		at += strcspn(text + at, "\n ");
		from += strcspn(example + from, " ");
		return splice(text, size, at, 0, example + from,
			      strnlen(example + from, 1 + random() % 30));
	case 3:
		memset(run, example[from], sizeof(run));
		return splice(text, size, at, 0, run, random() % sizeof(run));
	default:
		return splice(text, size, at, random() % 3, piece, strlen(piece));
	}
}

/* Most mutations of a whole file spoil it, so each round takes one or two of its lines. */
static unsigned long fuzz(const char *example, unsigned long rounds)
{
	unsigned long accepted = 0;

	for (; rounds && failures < 10; rounds--) {
		const char *line = strchr(example + random() % strlen(example), '\n');
		size_t size = strcspn(line + !!line[1], "\n") + 1;
		char text[MAX_TEXT] = {};
		struct rule_file file;

		if (line[size] && random() % 2)
			size += strcspn(line + size + 1, "\n") + 1;
		memcpy(text, line, size);
		for (int n = 1 + random() % 3; n; n--)
			size = mutate(text, size, example);

		if (!load(text, size, &file)) {
			if (strncmp(complaint, "file:", strlen("file:")))
				fail("a complaint names the file", text, complaint);
			continue;
		}
		check_round_trip(&file, text);
		free(file.lines);
		accepted++;
	}
	return accepted;
}

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 3 ? strtoul(argv[3], NULL, 10) : 100000, accepted;
	FILE *in = argc > 1 && strcmp(argv[1], "-") ? fopen(argv[1], "r") : stdin;
	static char example[MAX_TEXT];
	size_t len = in ? fread(example, 1, sizeof(example) - 1, in) : 0;
	struct rule_file file;

	if (!load(example, len, &file)) {
		fprintf(stderr, "%s\n", complaint);
		return 1;
	}
	if (in == stdin)
		return fputs(save(&file, true), stdout) < 0;

	srandom(argc > 2 ? atoi(argv[2]) : 1);
	check_round_trip(&file, example);
	check_chosen_lines();
	accepted = fuzz(example, rounds);
	if (accepted < rounds / 50)
		fail("the fuzzer reaches the round trip", "", "too few files were accepted");
	printf("rule syntax: %lu files, %lu accepted, %u failures\n", rounds, accepted, failures);
	return failures != 0;
}
