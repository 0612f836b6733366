/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A rule, and its three other forms: words, a line of a file, and netlink attributes. */
#ifndef HAWSER_RULE_H
#define HAWSER_RULE_H

#include <rdma/hawser_rule.h>

#include "hawser.h"

/* The version of the file's format that this program writes, and the newest that it reads. */
#define RULE_FILE_VERSION 1

/* The bit of rule.given that says that an attribute is present. */
#define RULE_HAS(name) (1U << HAWSER_RULE_A_##name)

/* It has no padding and no stale bytes, so two rules can be compared with memcmp(). */
struct rule {
	uint32_t pref;		/* 0 if none was given */
	uint32_t given;
	uint32_t direction;
	struct hawser_prefix from;
	struct hawser_prefix to;
	uint32_t nr_ports;
	struct hawser_range ports[HAWSER_RULE_PORTS_MAX];
	char interface[HAWSER_RULE_IFNAME_SIZE];
	char device[HAWSER_RULE_DEVICE_SIZE];
	uint32_t device_port;
	struct hawser_range uids;
	char cgroup[HAWSER_RULE_CGROUP_SIZE];
	char owner[HAWSER_RULE_OWNER_SIZE];
	uint32_t verdict;
	uint32_t limit;
	uint32_t settings;	/* bits of enum hawser_setting */
	uint32_t values[HAWSER_NR_SETTINGS];
};

struct rule_file {
	size_t count;
	struct rule_line {
		struct rule rule;
		size_t number;
	} *lines;		/* in rising order of preference */
};

/* rule_words.c */
void rule_parse(char **words, struct rule *rule);
void rule_print(FILE *out, const struct rule *rule);
struct hawser_range rule_parse_range(const char *word, uint32_t min, uint32_t max,
				     const char *cause);
void rule_print_range(FILE *out, struct hawser_range range);
const char *rule_verdict_name(uint32_t verdict);
const char *rule_direction_name(uint32_t direction);

/* rule_setting.c */
bool setting_parse(char **words, struct rule *rule);
void setting_check_direction(const struct rule *rule);
void setting_print(FILE *out, uint32_t setting, uint32_t value);

/* rule_file.c */
void rule_file_read(FILE *in, const char *name, struct rule_file *file);
void rule_file_print_head(FILE *out);

/* rule_message.c */
void rule_put(struct nlmsghdr *request, const struct rule *rule);
void rule_get(const struct nlmsghdr *message, struct rule *rule);

#endif /* HAWSER_RULE_H */
