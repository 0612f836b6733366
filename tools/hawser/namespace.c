// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Network namespaces: the kernel knows them by an inode number, and people by a name. */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "hawser.h"

#define NAMED_DIR "/run/netns"

/* Returns 0 if there is no such file. */
static uint64_t inode_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

/* Not before the options have been read, since -n changes it. */
uint64_t namespace_own_net(void)
{
	static uint64_t own;

	own = own ?: inode_of("/proc/self/ns/net");
	return own;
}

uint64_t namespace_own_pid(void)
{
	static uint64_t own;

	own = own ?: inode_of("/proc/self/ns/pid");
	return own;
}

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

/* A name of ip-netns(8), or a path. The caller frees the result. */
static char *namespace_path(const char *name)
{
	char *path;

	if (!*name)
		word_refuse(name, "not the name of a network namespace");
	if (asprintf(&path, "%s%s", strchr(name, '/') ? "" : NAMED_DIR "/", name) < 0)
		allocated(NULL);
	return path;
}

/* Takes a name, a path or a number. */
uint64_t namespace_parse(const char *name)
{
	char *path = namespace_path(name);
	uint64_t inode = inode_of(path);

	free(path);
	return inode ?: word_number(name, UINT32_MAX, "no such network namespace");
}

/* Opens the namespace with this number through its name, or through a process that is in it. */
static int namespace_open_inode(uint64_t inode)
{
	glob_t found = {};
	int fd = -1;

	glob(NAMED_DIR "/*", GLOB_NOSORT, NULL, &found);
	glob("/proc/[0-9]*/ns/net", GLOB_NOSORT | GLOB_APPEND, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && fd < 0; i++)
		if (inode_of(found.gl_pathv[i]) == inode)
			fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
	globfree(&found);
	return fd;
}

void namespace_enter(const char *name)
{
	char *path = namespace_path(name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 && is_number(name)) {
		fd = namespace_open_inode(namespace_parse(name) ?: UINT64_MAX);
		if (fd < 0)
			errx(EXIT_SYSTEM, "no name and no process leads to network namespace %s",
			     name);
	}
	if (fd < 0 || setns(fd, CLONE_NEWNET))
		err(EXIT_SYSTEM, "cannot enter the network namespace %s", word_escape(path, true));
	close(fd);
	free(path);
}

static json_object *names_read(void)
{
	json_object *names = allocated(json_object_new_object());
	DIR *directory = opendir(NAMED_DIR);
	const struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		char number[sizeof("18446744073709551615")], *name;
		struct stat status;

		if (fstatat(dirfd(directory), entry->d_name, &status, 0) || S_ISDIR(status.st_mode))
			continue;
		sprintf(number, "%ju", (uintmax_t)status.st_ino);
		name = word_escape(entry->d_name, false);
		record_set(names, number, json_object_new_string(name));
		free(name);
	}
	if (directory)
		closedir(directory);
	return names;
}

/*
 * The names by number. Numbers are used again, so the list is read anew when the directory
 * changes, and each second too, because a namespace is mounted only after its file is made.
 */
static const json_object *names_get(void)
{
	static struct timespec changed_at;
	static json_object *names;
	static time_t read_at;
	struct stat directory = {};

	stat(NAMED_DIR, &directory);
	if (!names || read_at != time(NULL) ||
	    memcmp(&changed_at, &directory.st_mtim, sizeof(changed_at))) {
		json_object_put(names);
		names = names_read();
		changed_at = directory.st_mtim;
		read_at = time(NULL);
	}
	return names;
}

/* The scope was named after one of our own interfaces. The record's is the one that it means. */
static void namespace_mend_scope(json_object *record, const char *key)
{
	const char *host = record_text(record, key), *interface = record_text(record, "interface");
	char *mended;

	if (!host || !strchr(host, '%'))
		return;
	if (asprintf(&mended, "%.*s%s%s", (int)strcspn(host, "%"), host, interface ? "%" : "",
		     interface ?: "") < 0)
		allocated(NULL);
	record_set(record, key, json_object_new_string(mended));
	free(mended);
}

/* Completes a record that says which namespace it is about. */
void namespace_describe(json_object *record)
{
	json_object *name;

	if (!record_get(record, "netns"))
		return;

	name = record_get(names_get(), record_text(record, "netns"));
	if (name)
		record_set(record, "netns_name", json_object_get(name));
	if (record_number(record, "netns") != namespace_own_net()) {
		namespace_mend_scope(record, "local");
		namespace_mend_scope(record, "peer");
		namespace_mend_scope(record, "other");
	}
}
