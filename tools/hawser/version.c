// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser version: whose modules are loaded. */
#include <string.h>
#include <unistd.h>

#include "hawser.h"

const char version_of_tool[] = HAWSER_VERSION;

/* Only Hawser's modules have one; otherwise NULL. It is valid until the next call. */
const char *version_of_module(const char *module)
{
	static char version[128];
	char path[128];
	FILE *file;
	bool known;

	snprintf(path, sizeof(path), "/sys/module/%s/version", module);
	file = fopen(path, "re");
	if (!file)
		return NULL;
	known = fgets(version, sizeof(version), file);
	fclose(file);
	return known ? word_trim(version) : NULL;
}

/* "hawser", "stock" or "not-loaded". */
const char *version_whose(const char *module)
{
	char path[128];

	if (version_of_module(module))
		return "hawser";
	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return access(path, F_OK) ? "not-loaded" : "stock";
}

int cmd_version(char **words)
{
	static const char *const modules[] = { "rdma_cm", "ib_cm", "iw_cm", "rdma_ucm" };
	json_object *all = allocated(json_object_new_object());

	if (*words)
		word_refuse(*words, "version takes no further word");

	record_set(all, "tool", json_object_new_string(version_of_tool));
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		json_object *module = allocated(json_object_new_object());
		const char *version;

		record_set(module, "whose", json_object_new_string(version_whose(modules[i])));
		version = version_of_module(modules[i]);
		if (version)
			record_set(module, "version", json_object_new_string(version));
		record_set(all, modules[i], module);
	}
	output_record(all, "tool {tool}\n"
		      "rdma_cm {rdma_cm.whose}< {rdma_cm.version}>\n"
		      "ib_cm {ib_cm.whose}< {ib_cm.version}>\n"
		      "iw_cm {iw_cm.whose}< {iw_cm.version}>\n"
		      "rdma_ucm {rdma_ucm.whose}< {rdma_ucm.version}>\n");
	json_object_put(all);
	return EXIT_OK;
}
