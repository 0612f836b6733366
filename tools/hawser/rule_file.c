// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A file of rules: one rule a line, in the words that follow "hawser rule add".
 * A word that starts with "#" starts a comment. "version 1" may come before the
 * first rule, and a file that does not say is of version 1.
 */
#include <stdlib.h>
#include <string.h>

#include "rule.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define BLANKS		" \t\f\v"
/* Both are well above the longest rule. They keep a wrong file from filling the memory. */
#define MAX_LINE	4096
#define MAX_WORDS	128

struct reader {
	struct rule_file *file;
	uint32_t last_pref;	/* the highest so far */
	bool has_version;
};

/* Reads up to an LF, a CRLF, a CR or the end of the file. Returns false if nothing is left. */
static bool read_line(FILE *in, char line[MAX_LINE])
{
	size_t len = 0;
	int c;

	while ((c = getc(in)) != EOF && c != '\n' && c != '\r') {
		if (!c)
			word_fail("this is not UTF-8 text: it has a NUL byte, as UTF-16 does");
		if (len == MAX_LINE - 1)
			word_fail("the line is longer than 4095 bytes");
		line[len++] = c;
	}
	line[len] = '\0';

	if (c == '\r') {
		int next = getc(in);

		if (next != '\n')
			ungetc(next, in);
	}
	return len || c != EOF;
}

/* A word may keep the quotes that it needed in a shell. */
static char *unquote(char *word)
{
	char *last = strchr(word, '\0') - 1;

	if (last == word || *last != *word || !strchr("\"'", *word))
		return word;
	*last = '\0';
	return word + 1;
}

static void split_line(char *line, char *words[MAX_WORDS])
{
	size_t count = 0;

	for (char *word = strtok(line, BLANKS); word && *word != '#'; word = strtok(NULL, BLANKS)) {
		if (count == MAX_WORDS - 1)
			word_fail("the line has too many words for a rule");
		words[count++] = unquote(word);
	}
	words[count] = NULL;
}

static void take_version(struct reader *reader, char **words)
{
	static const char cause[] = "this hawser reads only version 1 of the format";

	if (reader->file->count)
		word_refuse(*words, "the version must come before the first rule");
	if (!word_number(word_value(words), RULE_FILE_VERSION, cause))
		word_refuse(words[1], cause);
	if (words[2])
		word_refuse(words[2], "only a comment may follow the version");
	reader->has_version = true;
}

/* A rule with no preference gets the one that "hawser rule add" would give it. */
static void take_rule(struct reader *reader, char **words, size_t number)
{
	static const char *const command[] = { "hawser", "rule", "add" };
	struct rule_file *file = reader->file;
	struct rule *rule;

	for (size_t i = 0; i < ARRAY_SIZE(command); i++)
		words += *words && word_is(*words, command[i]);
	if (file->count == HAWSER_RULES_MAX)
		word_fail("a table holds at most 16384 rules");

	/* The array is full when its length is one less than a power of two. */
	if (!(file->count & (file->count + 1)))
		file->lines = allocated(reallocarray(file->lines, 2 * file->count + 1,
						     sizeof(*file->lines)));
	file->lines[file->count].number = number;
	rule = &file->lines[file->count++].rule;
	rule_parse(words, rule);
	if (!rule->direction)
		word_fail("a rule needs \"in\" or \"out\"");

	if (!rule->pref) {
		rule->pref = (reader->last_pref / HAWSER_RULE_PREF_STEP + 1) *
			     HAWSER_RULE_PREF_STEP;
		if (rule->pref < reader->last_pref)
			word_fail("no preference is left after the last rule");
		if (rule->pref < HAWSER_RULE_PREF_FIRST)
			rule->pref = HAWSER_RULE_PREF_FIRST;
	}
	if (rule->pref > reader->last_pref)
		reader->last_pref = rule->pref;
}

static int line_cmp(const void *a, const void *b)
{
	const struct rule_line *first = a, *second = b;

	if (first->rule.pref != second->rule.pref)
		return first->rule.pref < second->rule.pref ? -1 : 1;
	return first->number < second->number ? -1 : 1;
}

static void sort_rules(struct rule_file *file, const char *name)
{
	if (file->count)
		qsort(file->lines, file->count, sizeof(*file->lines), line_cmp);

	for (size_t i = 1; i < file->count; i++) {
		const struct rule_line *line = &file->lines[i];
		char cause[64];

		if (line->rule.pref != line[-1].rule.pref)
			continue;
		snprintf(cause, sizeof(cause), "line %zu already has the preference %u",
			 line[-1].number, line->rule.pref);
		word_set_place(name, line->number);
		word_fail(cause);
	}
}

/* Reads the whole file, or ends the program with the line at fault. The caller frees the lines. */
void rule_file_read(FILE *in, const char *name, struct rule_file *file)
{
	char line[MAX_LINE], *words[MAX_WORDS];
	struct reader reader = { .file = file };

	*file = (struct rule_file){};
	for (size_t number = 1; word_set_place(name, number), read_line(in, line); number++) {
		bool marked = !strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK));

		split_line(line + (marked ? strlen(BYTE_ORDER_MARK) : 0), words);
		if (*words && word_is(*words, "version"))
			take_version(&reader, words);
		else if (*words)
			take_rule(&reader, words, number);
	}
	if (ferror(in))
		err(EXIT_SYSTEM, "cannot read %s", word_escape(name, true));

	/* "hawser rule save > FILE" leaves an empty file when it fails. */
	word_set_place(name, 0);
	if (!file->count && !reader.has_version)
		word_fail("there is no rule; to load an empty table, write the line \"version 1\"");
	sort_rules(file, name);
	word_set_place(NULL, 0);
}

void rule_file_print_head(FILE *out)
{
	fprintf(out, "# Rules for \"hawser rule load\". See hawser(8).\nversion %d\n",
		RULE_FILE_VERSION);
}
