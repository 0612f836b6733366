// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command line of hawser-selftest. */
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftest.h"

#define DEFAULT_PORT 18790

static int usage(FILE *out, int status)
{
	fprintf(out, "Usage: hawser-selftest [-p PORT] run LOCAL [PEER] >REPORT\n"
		"       hawser-selftest [-p PORT] serve LOCAL\n"
		"       hawser-selftest compare REPORT REPORT\n\n"
		"LOCAL is an IP address of the RDMA device to test, and PEER that of a host that\n"
		"runs \"serve\". Without PEER, both halves run here. PORT is %d unless given.\n",
		DEFAULT_PORT);
	return status;
}

/* The port after it is dialled too, as one that has no listener. */
static uint16_t parse_port(const char *word)
{
	char *end;
	long port = strtol(word, &end, 10);

	if (*end || port < 1 || port >= UINT16_MAX)
		errx(EXIT_USAGE, "\"%s\" is not a port from 1 to %d", word, UINT16_MAX - 1);
	return port;
}

/* librdmacm does not survive a fork, so this comes before its first use. */
static pid_t start_server(const union address *local)
{
	int ready[2], status;
	char line[64];
	pid_t server;

	server = pipe(ready) ? -1 : fork();
	if (server < 0)
		err(EXIT_SYSTEM, "cannot start the other half");
	if (!server) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		server_run(local, ready[1]);
		exit(EXIT_OK);
	}

	close(ready[1]);
	if (read(ready[0], line, sizeof(line)) > 0)
		return server;
	/* It has said why. */
	waitpid(server, &status, 0);
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SYSTEM);
}

static int run(const char *local_word, const char *peer_word, uint16_t port)
{
	union address local, peer;
	unsigned int failures;
	pid_t server;

	address_parse(local_word, port, &local);
	address_parse(peer_word ?: local_word, port, &peer);
	if (local.sa.sa_family != peer.sa.sa_family)
		errx(EXIT_USAGE, "the two addresses are of different families");

	server = peer_word ? 0 : start_server(&local);
	failures = client_run(&local, &peer, server);
	if (server) {
		kill(server, SIGTERM);
		waitpid(server, NULL, 0);
	}
	return failures ? EXIT_NEGATIVE : EXIT_OK;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	uint16_t port = DEFAULT_PORT;
	union address local;
	int option, count;
	char **words;

	while ((option = getopt_long(argc, argv, "p:h", options, NULL)) != -1) {
		if (option != 'p')
			return option == 'h' ? usage(stdout, EXIT_OK) : EXIT_USAGE;
		port = parse_port(optarg);
	}
	words = argv + optind;
	count = argc - optind;

	if ((count == 2 || count == 3) && !strcmp(words[0], "run"))
		return run(words[1], words[2], port);
	if (count == 3 && !strcmp(words[0], "compare"))
		return compare_reports(words[1], words[2]) ? EXIT_NEGATIVE : EXIT_OK;
	if (count != 2 || strcmp(words[0], "serve"))
		return usage(stderr, EXIT_USAGE);
	address_parse(words[1], port, &local);
	server_run(&local, STDOUT_FILENO);
	return EXIT_OK;
}
