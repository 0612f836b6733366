// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Records go out as they come in, so a long list takes no more memory than a short one. */
#include "hawser.h"

bool output_json, output_pretty;

static size_t nr_items;

static void output_object(json_object *record)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (output_pretty)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	fputs(allocated((char *)json_object_to_json_string_ext(record, flags)), stdout);
}

/* A record that stands alone. */
void output_record(json_object *record, const char *template)
{
	if (output_json) {
		output_object(record);
		putchar('\n');
	} else {
		template_print(stdout, template, record);
	}
}

/* One of a list, which output_end() must follow. */
void output_item(json_object *record, const char *template)
{
	if (output_json) {
		fputs(nr_items ? ",\n" : "[", stdout);
		output_object(record);
	} else {
		template_print(stdout, template, record);
	}
	nr_items++;
}

/* Returns the length of the list. */
size_t output_end(void)
{
	if (output_json)
		puts(nr_items ? "]" : "[]");
	return nr_items;
}

/* For a command that runs until it is interrupted. */
void output_flush(void)
{
	if (fflush(stdout))
		err(EXIT_SYSTEM, "cannot write the output");
}
