// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Runs each case in a process of its own, in the order of their names. */
#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "suite.h"

#define CASE_SECONDS 600
#define FIRST_PORT 10000
#define PORTS 20000

struct bench bench;

static struct test_case {
	const char *name;
	enum transport transports;
	void (*run)(void);
} cases[256];
static unsigned int case_count;

/* Shared by all cases, since a connection lingers in timewait after its case. */
static struct {
	unsigned int ports;
	__u32 qp_number;
} *issued;

void register_case(const char *name, enum transport transports, void (*run)(void))
{
	if (case_count == COUNT(cases))
		errx(2, "too many cases");
	cases[case_count++] = (struct test_case) { name, transports, run };
}

unsigned int fresh_port(void)
{
	return FIRST_PORT + issued->ports++ % PORTS;
}

__u32 fresh_qp_number(void)
{
	return issued->qp_number++;
}

void shell(const char *format, ...)
{
	char command[512];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (system(command))
		broken("failed: %s", command);
}

int write_file(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY), ret;

	if (fd < 0)
		return -errno;
	ret = write(fd, value, strlen(value)) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct test_case *)a)->name, ((const struct test_case *)b)->name);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void run_case(const struct test_case *test)
{
	double start = now();
	int status;
	pid_t pid;

	case_name = test->name;
	fflush(stdout);
	pid = fork();
	if (!pid) {
		alarm(CASE_SECONDS);
		test->run();
		end_scene();
		exit(0);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		err(2, "%s", test->name);
	if (WIFSIGNALED(status))
		say("BROKEN", "%s", strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status))
		say("BROKEN", "exit status %d", WEXITSTATUS(status));
	fprintf(stderr, "%s: %.1f s\n", test->name, now() - start);
}

static enum transport parse_transport(const char *name)
{
	if (!strcmp(name, "roce"))
		return ROCE;
	if (!strcmp(name, "iwarp"))
		return IWARP;
	if (!strcmp(name, "ib"))
		return IB;
	errx(2, "unknown transport: %s", name);
}

int main(int argc, char **argv)
{
	const char *pattern = argc > 4 ? argv[4] : "*";
	unsigned int ran = 0;

	if (argc < 4)
		errx(2, "arguments: roce|iwarp|ib DEVICE NETDEV [PATTERN]");
	bench = (struct bench) { parse_transport(argv[1]), argv[2], argv[3] };
	bench.stock = !strcmp(getenv("CM") ?: "", "stock");

	issued = mmap(NULL, sizeof(*issued), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (issued == MAP_FAILED)
		err(2, "mmap");
	/* Above the numbers of real QPs, and of an earlier run in this guest. */
	issued->qp_number = 0x400000 + (unsigned int)now() % 1024 * 8192;

	qsort(cases, case_count, sizeof(*cases), by_name);
	for (unsigned int i = 0; i < case_count; i++) {
		if (!(cases[i].transports & bench.transport) ||
		    fnmatch(pattern, cases[i].name, FNM_EXTMATCH))
			continue;
		run_case(&cases[i]);
		ran++;
	}
	printf("end | %s | cases => %u\n", strcmp(pattern, "*") ? "some" : "all", ran);
	return !ran;
}
