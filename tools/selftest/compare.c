// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Two reports must agree in their checks and results. Their other lines are shown side by side. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "selftest.h"

#define MOST_LINES	128
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

struct report {
	struct line {
		char *key;	/* the kind and the name */
		char *text;
	} lines[MOST_LINES];
	size_t count;
};

/* Where Hawser means to differ from stock. Documentation/differences.rst has each title. */
static const struct {
	const char *key, *stock, *hawser, *title;
} deliberate[] = {
	{ "result join-twice", "accepted", "Address already in use", "Joining twice" },
	{ "result ack-timeout", "19", "17", "The default packet lifetime on 6.1" },
};

/* A report that has been mailed or pasted may have gained blanks, CRs and a byte order mark. */
static char *line_trim(char *line)
{
	char *end = strchr(line, '\0');

	while (end > line && isspace((unsigned char)end[-1]))
		*--end = '\0';
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	line += strspn(line, " \t");
	for (char *c = line; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	return line;
}

static void report_read(const char *path, struct report *report)
{
	FILE *file = fopen(path, "re");
	bool started = false;
	char buffer[1024];

	if (!file)
		err(EXIT_SYSTEM, "cannot read %s", path);
	for (unsigned int number = 1; fgets(buffer, sizeof(buffer), file); number++) {
		char *line = line_trim(buffer), *colon = strstr(line, ": ");

		if (!*line)
			continue;
		if (!started && strcmp(line, PROTOCOL))
			break;
		if (!started) {
			started = true;
			continue;
		}
		if (!colon || report->count == MOST_LINES)
			errx(EXIT_USAGE, "%s:%u: not a line of a report", path, number);
		report->lines[report->count] = (struct line){ strndup(line, colon - line),
							      strdup(colon + 2) };
		if (!report->lines[report->count].key || !report->lines[report->count++].text)
			errx(EXIT_SYSTEM, "out of memory");
	}
	if (ferror(file))
		err(EXIT_SYSTEM, "cannot read %s", path);
	if (!report->count)
		errx(EXIT_USAGE, "%s is not a report, which begins with \"" PROTOCOL "\"", path);
	fclose(file);
}

static const char *report_find(const struct report *report, const char *key)
{
	for (size_t i = 0; i < report->count; i++)
		if (!strcmp(report->lines[i].key, key))
			return report->lines[i].text;
	return NULL;
}

static bool report_has(const struct report *report, const char *key, const char *text)
{
	return !strcmp(report_find(report, key) ?: "", text);
}

static const char *deliberate_title(const struct report *stock, const struct report *hawser,
				    const char *key)
{
	if (!report_has(stock, "host rdma_cm", "stock") ||
	    report_has(hawser, "host rdma_cm", "stock"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(deliberate); i++)
		if (!strcmp(key, deliberate[i].key) &&
		    report_has(stock, key, deliberate[i].stock) &&
		    report_has(hawser, key, deliberate[i].hawser))
			return deliberate[i].title;
	return NULL;
}

/* Returns whether it is a difference that counts. */
static bool compare_line(const struct report *a, const struct report *b, const char *key)
{
	const char *first = report_find(a, key) ?: "(missing)";
	const char *second = report_find(b, key) ?: "(missing)";
	const char *title = deliberate_title(a, b, key) ?: deliberate_title(b, a, key);
	bool judged = !strncmp(key, "check ", 6) || !strncmp(key, "result ", 7);

	if (!strcmp(first, second)) {
		if (!strncmp(first, "FAILED", 6))
			printf("%s: in both, %s\n", key, first);
		return false;
	}
	if (title)
		printf("%s: differs on purpose; see \"%s\" among the differences\n", key, title);
	else
		printf("%s:%s\n", key, judged ? " DIFFERS" : "");
	printf("  < %s\n  > %s\n", first, second);
	return judged && !title;
}

unsigned int compare_reports(const char *first, const char *second)
{
	static struct report a, b;
	unsigned int differences = 0;

	report_read(first, &a);
	report_read(second, &b);
	for (size_t i = 0; i < a.count; i++)
		differences += compare_line(&a, &b, a.lines[i].key);
	for (size_t i = 0; i < b.count; i++)
		if (!report_find(&a, b.lines[i].key))
			differences += compare_line(&a, &b, b.lines[i].key);
	printf("unexpected differences: %u\n", differences);
	return differences;
}
