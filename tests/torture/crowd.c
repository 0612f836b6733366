// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * torture_crowd SEED ADDRESS...: keeps a few processes of rabble.c alive, each in
 * one of the network namespaces, and stops or kills them at random. On SIGTERM it
 * ends them and prints its counts.
 */
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "crowd.h"

#define PROCESSES	3
#define TICK_US		100000
#define LIFE_TICKS	40

struct tally *tally;
union ucm_addr *hosts;
unsigned int nr_hosts;
__thread unsigned int dice;
static atomic_int stopping;

static void stop(int signal)
{
	stopping = signal;
}

/* A namespace may be gone by the time that it is entered. */
static void enter_some_namespace(void)
{
	glob_t found;
	int fd;

	if (glob("/run/netns/*", 0, NULL, &found))
		return;
	fd = open(roll(2) ? "/run/netns/far" : found.gl_pathv[roll(found.gl_pathc)], O_RDONLY);
	setns(fd, CLONE_NEWNET);
	close(fd);
}

static pid_t spawn(bool at_home)
{
	unsigned int seed = roll(RAND_MAX);
	pid_t pid = must(fork());

	if (pid)
		return pid;
	dice = seed;
	if (!at_home)
		enter_some_namespace();
	rabble_start();
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	pid_t processes[PROCESSES] = {};
	long killed = 0;
	int status;

	if (argc < 3)
		errx(2, "usage: torture_crowd SEED ADDRESS...");
	dice = strtoul(argv[1], NULL, 0);
	hosts = calloc(argc, sizeof(*hosts));
	for (int i = 2; i < argc; i++)
		hosts[nr_hosts++] = ucm_ip(argv[i], 0);
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	signal(SIGTERM, stop);

	while (!stopping) {
		for (int i = 0; i < PROCESSES; i++) {
			if (!processes[i]) {
				processes[i] = spawn(i > 0);
			} else if (waitpid(processes[i], &status, WNOHANG)) {
				tally->illegal += WTERMSIG(status) != SIGKILL;
				processes[i] = 0;
				killed++;
			} else if (!roll(LIFE_TICKS)) {
				kill(processes[i], SIGKILL);
			} else if (!roll(4)) {
				kill(processes[i], roll(8) ? SIGCONT : SIGSTOP);
			}
		}
		usleep(TICK_US);
	}
	for (int i = 0; i < PROCESSES; i++)
		if (processes[i])
			kill(processes[i], SIGKILL);
	while (wait(NULL) > 0)
		;

	printf("calls %ld\nevents %ld\nillegal %ld\nestablished %ld\n", tally->calls,
	       tally->events, tally->illegal, tally->established);
	printf("joined %ld\nmigrated %ld\nremoved %ld\nkilled %ld\n", tally->joined,
	       tally->migrated, tally->removed, killed);
	printf("given_up %ld\n", tally->given_up);
	return 0;
}
