// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * torture_fuzz FILE SEED SECONDS: runs programs, and mutates those that reached
 * new code. Each is first written to FILE; "torture_fuzz FILE" runs that one again.
 * The kernel's checkers are the main judge. torture-fuzz.sh makes the network.
 */
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "fuzz.h"

#define MAX_CORPUS	4096
/* However slow the machine, this many make a test. */
#define MIN_PROGRAMS	300

const struct target_ops *const targets[NR_TARGETS] = {
	[TARGET_COMMAND] = &command_target, [TARGET_MONITOR] = &monitor_target,
	[TARGET_MAPPER] = &mapper_target, [TARGET_WIRE] = &wire_target,
	[TARGET_MESSAGE] = &message_target, [TARGET_CALL] = &call_target,
};

unsigned int nr_targets = NR_TARGETS;

static struct program corpus[MAX_CORPUS];
static long sent[NR_TARGETS], taken[NR_TARGETS], complaints;
static unsigned int current_step;
/* Where the running program first got poison back, or 0. */
static unsigned long suspect;

void complain(const char *what)
{
	warnx("step %u: %s", current_step, what);
	complaints++;
}

void examine_reply(const void *reply, size_t len)
{
	const __u8 *bytes = reply;

	for (size_t i = 1; i < len && !suspect; i++)
		if (bytes[i] == bytes[i - 1] &&
		    (bytes[i] == STACK_POISON || bytes[i] == SLAB_POISON))
			suspect = current_step << 16 | i;
}

static unsigned long run_once(const struct program *program)
{
	suspect = 0;
	kcov_start();
	for (current_step = 0; current_step < program->count; current_step++) {
		const struct step *step = &program->steps[current_step];

		sent[step->target]++;
		taken[step->target] += targets[step->target]->run(step);
	}
	for (unsigned int i = 0; i < nr_targets; i++)
		if (targets[i]->tidy)
			targets[i]->tidy();
	return suspect;
}

/* A random number or a counter can look like poison, but not three times. */
static bool run(const struct program *program)
{
	unsigned long where = run_once(program);
	bool found_more = kcov_found_more();

	if (where && run_once(program) == where && run_once(program) == where) {
		warnx("step %lu: byte %lu of a reply was never set", where >> 16, where & 0xffff);
		complaints++;
	}
	return found_more;
}

static void fuzz(int log, time_t end)
{
	unsigned int kept = 0;
	struct program program;
	long programs = 0, least = MIN_PROGRAMS;

	for (; !complaints && (programs < least || time(NULL) < end); programs++) {
		if (nr_targets > TARGET_MESSAGE && invent_sweep(&program)) {
			least++;
		} else if (kept < 16 || !roll(4)) {
			invent_program(&program);
		} else {
			program = corpus[roll(kept)];
			mutate_program(&program, &corpus[roll(kept)]);
		}
		must(pwrite(log, &program, sizeof(program), 0));
		if (run(&program))
			corpus[kept < MAX_CORPUS ? kept++ : roll(kept)] = program;
	}

	printf("# %ld programs, %u kept, %u blocks of the modules reached\n", programs, kept,
	       kcov_blocks());
	expect("KCOV guides it", true, kept > 16);
	if (nr_targets > TARGET_MESSAGE)
		judge_messages();
	for (unsigned int i = 0; i < nr_targets; i++) {
		printf("# %s: %ld sent, %ld taken\n", targets[i]->name, sent[i], taken[i]);
		expect(targets[i]->name, true, taken[i] > 0);
	}
}

int main(int argc, char **argv)
{
	int log;

	if (argc != 2 && argc != 4)
		errx(2, "usage: torture_fuzz FILE [SEED SECONDS]");
	log = must(open(argv[1], argc == 2 ? O_RDONLY : O_WRONLY | O_CREAT, 0644));
	if (strcmp(getenv("IB_CM") ?: "", "ours"))
		nr_targets = TARGET_MESSAGE;
	kcov_open();
	for (unsigned int i = 0; i < nr_targets; i++)
		if (targets[i]->open)
			targets[i]->open();

	if (argc == 2) {
		must(read(log, corpus, sizeof(*corpus)));
		run(corpus);
	} else {
		srandom(strtoul(argv[2], NULL, 0));
		fuzz(log, time(NULL) + atol(argv[3]));
	}
	expect("every reply keeps to its room, and has no byte that was never set", 0, complaints);
	return 0;
}
