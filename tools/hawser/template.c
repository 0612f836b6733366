// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Prints a record as text. In a template:
 *
 *   {key}	is that value: an address with its port, a time with a unit
 *   {key:host}	is an address without its port
 *   {key:sh}	is a name, quoted if a shell would give it a meaning
 *   {key.inner}	is a value of a nested record
 *   <text>	is left out unless the record has every key in it
 *   <text|text>	is the first alternative for which it has
 */
#include <ctype.h>
#include <string.h>

#include "hawser.h"

#define KEY_SIZE 32

void template_print_duration(FILE *out, uint64_t ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "d", 86400e9 }, { "h", 3600e9 }, { "min", 60e9 }, { "s", 1e9 }, { "ms", 1e6 },
		{ "us", 1e3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double count = ns / units[i].ns;

		if (count >= 1) {
			fprintf(out, count < 100 ? "%.3g%s" : "%.0f%s", count, units[i].name);
			return;
		}
	}
	fprintf(out, "%u%s", (unsigned int)ns, ns ? "ns" : "s");
}

static void print_owner(FILE *out, const json_object *owner)
{
	template_print(out, "<[{module}]|{comm}[{pid}]|{comm}|uid:{uid}>", owner);
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(strchr(text, '\0') - strlen(end), end);
}

/* @field points behind the opening brace. */
static json_object *field_find(const char *field, const json_object *record, char *key)
{
	size_t len = strcspn(field, ".:}");
	json_object *value;

	snprintf(key, KEY_SIZE, "%.*s", (int)len, field);
	value = record_get(record, key);
	return field[len] == '.' ? field_find(field + len + 1, value, key) : value;
}

static void print_shell_word(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (!isalnum((unsigned char)*text) && !strchr("._-", *text))
			fputc('\\', out);
		fputc(*text, out);
	}
}

static void field_print(FILE *out, const char *field, const json_object *record)
{
	char key[KEY_SIZE], port_key[KEY_SIZE + sizeof("_port")];
	json_object *value = field_find(field, record, key);
	const char *text, *port = NULL;

	if (json_object_is_type(value, json_type_object)) {
		print_owner(out, value);
		return;
	}
	if (value && (ends_with(key, "_ms") || ends_with(key, "_ns"))) {
		template_print_duration(out, json_object_get_uint64(value) *
					     (ends_with(key, "_ms") ? 1000000 : 1));
		return;
	}

	text = json_object_get_string(value) ?: "?";
	if (!strncmp(field + strcspn(field, ":}"), ":sh}", strlen(":sh}"))) {
		print_shell_word(out, text);
		return;
	}
	sprintf(port_key, "%s_port", key);
	if (field[strcspn(field, ":}")] != ':' && strcmp(key, "device"))
		port = record_text(record, port_key);
	if (port)
		fprintf(out, strchr(text, ':') ? "[%s]:%s" : "%s:%s", text, port);
	else
		fputs(text, out);
}

static bool span_is_complete(const char *span, const char *end, const json_object *record)
{
	char key[KEY_SIZE];

	for (; span < end; span++)
		if (*span == '{' && !field_find(span + 1, record, key))
			return false;
	return true;
}

static void span_print(FILE *out, const char *span, const char *end, const json_object *record)
{
	for (; span < end; span++) {
		if (*span == '{') {
			field_print(out, span + 1, record);
			span = strchr(span, '}');
		} else {
			fputc(*span, out);
		}
	}
}

/* @choice points at the "<". Returns what follows the ">". */
static const char *choice_print(FILE *out, const char *choice, const json_object *record)
{
	while (*choice++ != '>') {
		const char *end = choice + strcspn(choice, "|>");

		if (span_is_complete(choice, end, record)) {
			span_print(out, choice, end, record);
			return strchr(end, '>') + 1;
		}
		choice = end;
	}
	return choice;
}

void template_print(FILE *out, const char *template, const json_object *record)
{
	while (*template) {
		const char *end = strchrnul(template, '<');

		span_print(out, template, end, record);
		template = *end ? choice_print(out, end, record) : end;
	}
}
