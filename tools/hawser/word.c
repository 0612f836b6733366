// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Words of the command line, and names that are not to be trusted. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "hawser.h"

/* Where the words come from, to put before a complaint: "FILE:LINE: ", or nothing. */
const char *word_place = "";

char *word_trim(char *word)
{
	size_t len;

	while (isspace((unsigned char)*word))
		word++;
	for (len = strlen(word); len && isspace((unsigned char)word[len - 1]); len--)
		word[len - 1] = '\0';
	return word;
}

static int word_fold(char c)
{
	return c == '_' ? '-' : tolower((unsigned char)c);
}

/* Whatever the letter case, and with "_" for "-". */
bool word_is(const char *word, const char *name)
{
	for (; word_fold(*word) == word_fold(*name); word++, name++)
		if (!*word)
			return true;
	return false;
}

/* Returns a copy in printable ASCII, which can neither steer a terminal nor forge a field. */
char *word_escape(const char *word, bool keep_spaces)
{
	char *escaped = allocated(malloc(4 * strlen(word) + 1)), *end = escaped;

	for (; *word; word++) {
		unsigned char c = *word;

		if ((c > ' ' && c <= '~' && c != '\\') || (c == ' ' && keep_spaces))
			*end++ = c;
		else
			end += sprintf(end, "\\x%02x", c);
	}
	*end = '\0';
	return escaped;
}

/* The reverse of word_escape(). The caller frees the copy. */
char *word_unescape(const char *word)
{
	char *plain = allocated(malloc(strlen(word) + 1)), *end = plain;

	for (const char *next = word; *next; end++) {
		if (next[0] == '\\' && next[1] == 'x' && isxdigit((unsigned char)next[2]) &&
		    isxdigit((unsigned char)next[3])) {
			*end = strtoul((char[]){ next[2], next[3], '\0' }, NULL, 16);
			next += strlen("\\xNN");
		} else {
			*end = *next++;
		}
		if (!*end)
			word_refuse(word, "a name cannot hold a NUL");
	}
	*end = '\0';
	return plain;
}

/* A @line of 0 means the whole file, and no @file means the command line. */
void word_set_place(const char *file, size_t line)
{
	static char place[PATH_MAX + sizeof(":18446744073709551615: ")];
	char *name = word_escape(file ?: "", true);

	snprintf(place, sizeof(place), line ? "%s:%zu: " : "%s: ", name, line);
	word_place = file ? place : "";
	free(name);
}

void word_fail(const char *cause)
{
	errx(EXIT_USAGE, "%s%s", word_place, cause);
}

void word_refuse(const char *word, const char *cause)
{
	errx(EXIT_USAGE, "%s\"%s\": %s", word_place, word_escape(word, true), cause);
}

/* The word after a keyword. */
char *word_value(char **words)
{
	if (!words[1] || !*words[1])
		word_refuse(words[0], "needs a value");
	return words[1];
}

uint64_t word_number(const char *word, uint64_t max, const char *cause)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(word, &end, 10);
	if (!isdigit((unsigned char)*word) || *end || errno || number > max)
		word_refuse(word, cause);
	return number;
}

uint64_t word_milliseconds(const char *word)
{
	static const struct {
		const char *name;
		unsigned int ms;
	} units[] = {
		{ "ms", 1 }, { "", 1000 }, { "s", 1000 }, { "sec", 1000 }, { "m", 60000 },
		{ "min", 60000 }, { "h", 3600000 }, { "d", 86400000 },
	};
	char *unit;
	double count = strtod(word, &unit);

	if (isdigit((unsigned char)*word) && count <= UINT32_MAX)
		for (size_t i = 0; i < ARRAY_SIZE(units); i++)
			if (word_is(unit + strspn(unit, " "), units[i].name))
				return count * units[i].ms;
	word_refuse(word, "not a time such as 30s, 5m, 2h or 1d");
}

/* Takes a name or an index. */
unsigned int word_interface(const char *word)
{
	static const char cause[] = "no such interface in this network namespace";
	unsigned int index = if_nametoindex(word);
	char name[IF_NAMESIZE];

	if (!index)
		index = word_number(word, INT32_MAX, cause);
	if (!if_indextoname(index, name))
		word_refuse(word, cause);
	return index;
}
