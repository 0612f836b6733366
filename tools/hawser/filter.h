/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The values that a filter's keyword may have. A record matches if it has one of them. */
#ifndef HAWSER_FILTER_H
#define HAWSER_FILTER_H

#include "hawser.h"

/* One value: a range of numbers, a name, or an address with a range of ports. */
struct choice {
	uint64_t first, last;
	char *name;
	struct pattern pattern;
};

struct choices {
	size_t count;
	struct choice *items;
};

/* filter_value.c. Each parser adds what one word stands for, or refuses the word. */
typedef void choice_parser(struct choices *choices, const char *word);

choice_parser choice_address, choice_age, choice_cgroup, choice_direction, choice_event;
choice_parser choice_name, choice_netns, choice_number, choice_port, choice_port_space;
choice_parser choice_qp_state, choice_qp_type, choice_reason, choice_state, choice_user;

bool choice_is_state(const char *word);
void choices_free(struct choices *choices);

#endif /* HAWSER_FILTER_H */
