// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hawser help. "hawser rule" has its own. */
#include "hawser.h"

#define SEE_FILTER "See \"hawser help filter\".\n"

static const char summary[] =
	"Usage: hawser [-j] [-p] [-a | -n NETNS] COMMAND\n"
	"\n"
	"  list [FILTER]              every id\n"
	"  why [FILTER]               recent failures, and what to try\n"
	"  route DST [from SRC]       how RDMA would reach DST, or the step that fails\n"
	"  ping DST [from SRC]        the round trip to DST's connection manager\n"
	"  addresses [all]            the local addresses that RDMA can use\n"
	"  watch [FILTER]             events and failures as they happen\n"
	"  watch messages [FILTER]    what ib_cm sends, receives and drops\n"
	"  capture FILE [FILTER]      those messages, as a file for Wireshark\n"
	"  audit [FILTER]             failures and logged connections, for a log\n"
	"  stats [prometheus]         counters, and set-up latency by phase\n"
	"  kill FILTER | all          end connections, or pending connects\n"
	"  rule [COMMAND]             allow, deny and tune connections\n"
	"  report                     what a bug report needs\n"
	"  version                    whose modules are loaded, and their versions\n"
	"  help COMMAND | filter      more about one of these\n"
	"\n"
	"  -j, --json    -p, --pretty    -a, --all-netns    -n, --netns NETNS\n"
	"  -V, --version    -h, --help\n";

static const struct {
	const char *name;
	const char *text;
} topics[] = {
	{ "list",
	  "Usage: hawser [-a] list [FILTER]\n\n"
	  "Prints each id: its state, ends, device, owner, MTU and QP. \"fault\" says why an\n"
	  "id is cut off now, and \"reason\" what its last failure was. -a covers every\n"
	  "network namespace. " SEE_FILTER },
	{ "why",
	  "Usage: hawser [-a] why [FILTER]\n\n"
	  "Prints recent failures, oldest first, each with its cause and what to try. A\n"
	  "refusal is explained on the host that refused. -a covers every network\n"
	  "namespace. " SEE_FILTER },
	{ "route",
	  "Usage: hawser route DST [from SRC] [interface NAME] [port N] [owner NAME] [uid N]\n\n"
	  "Prints the source, next hop, interface, device and GID that a connection would\n"
	  "use, or the step that would fail. It sends no packet. The rules are asked about\n"
	  "the port, and about you unless an owner or a uid is given.\n" },
	{ "ping",
	  "Usage: hawser ping DST [from SRC] [interface NAME] [count N] [timeout TIME]\n\n"
	  "Prints the round trip to the connection manager at DST, which may be stock's.\n"
	  "No program there is disturbed. It needs Hawser's ib_cm here, and InfiniBand or\n"
	  "RoCE. The count is 1 unless given, and the timeout at most 5s.\n" },
	{ "addresses",
	  "Usage: hawser addresses [all]\n\n"
	  "Prints the local addresses that RDMA can use, and with \"all\" the others too,\n"
	  "each with its reason.\n" },
	{ "watch",
	  "Usage: hawser [-a] watch [FILTER]\n"
	  "       hawser watch messages [FILTER]\n\n"
	  "Prints events, failures and the records of rules that log as they happen, and\n"
	  "counts those that it loses. -a covers every network namespace. With \"messages\"\n"
	  "it prints what Hawser's ib_cm sends, receives and drops, and takes only the\n"
	  "filters local, peer and device. " SEE_FILTER },
	{ "capture",
	  "Usage: hawser capture FILE [count N] [FILTER]\n\n"
	  "Writes the messages of Hawser's ib_cm to a pcapng file that Wireshark decodes,\n"
	  "or with - to the standard output. It ends after N messages, or when interrupted.\n"
	  "The filters are local, peer and device.\n" },
	{ "audit",
	  "Usage: hawser audit [FILTER]\n\n"
	  "Prints a line for each failure and each logged connection of every network\n"
	  "namespace. It waits for Hawser to be loaded, and outlasts a reload.\n"
	  "hawser-audit.service runs it; read that with \"journalctl -u hawser-audit\".\n" },
	{ "stats",
	  "Usage: hawser [-a] stats [all | prometheus]\n\n"
	  "Prints the ids in each state, how often each reason has occurred, and how long\n"
	  "the phases of set-up take. \"all\" includes the zeros. \"prometheus\" gives metrics,\n"
	  "on stock too. -a covers every network namespace that has counted anything.\n" },
	{ "kill",
	  "Usage: hawser kill [--dry-run] FILTER | all\n\n"
	  "Ends the connections that match, and prints them. It ends pending connects too\n"
	  "if the filter has \"state\" or \"id\", as in \"kill state connecting peer ADDRESS\".\n"
	  "--dry-run only prints. " SEE_FILTER },
	{ "report",
	  "Usage: hawser [-a] report >FILE\n\n"
	  "Collects versions, failures, ids, counters, rules, settings, devices, routes and\n"
	  "the end of the kernel's log. Run it as root, and read it before you share it.\n" },
	{ "version",
	  "Usage: hawser version\n\n"
	  "Prints the tool's version, and for rdma_cm, ib_cm, iw_cm and rdma_ucm whether the\n"
	  "loaded one is hawser's or stock, or not-loaded.\n" },
	{ "filter",
	  "Usage: [not] KEYWORD [OPERATOR] VALUE[,VALUE...] ...\n\n"
	  "Each keyword must match, by one of its values.\n\n"
	  "  state NAME           as printed, or as in ss and rdma: established, LISTEN\n"
	  "  reason, fault NAME   as printed; \"hawser stats all\" lists them\n"
	  "  local, peer ADDRESS  HOST[/BITS][:PORT] or :PORT; put IPv6 in [] before a port\n"
	  "  port, sport, dport   of either end, ours, the peer's: 4420, 7000-7099, nfs\n"
	  "  device NAME[/PORT]   the RDMA device; \"interface NAME\"; \"dev NAME\" for either\n"
	  "  owner NAME           a program or a kernel module\n"
	  "  uid, user, pid       a number or a range; for a user also a name\n"
	  "  cgroup PATH          the owner's cgroup, or one above it\n"
	  "  netns NAME           with -a: a name, a path or a number\n"
	  "  id, rule, qpn N      a number or a range\n"
	  "  direction in|out     also qp-type, qp-state and port-space NAME\n"
	  "  since TIME           30s, 5m, 2h, 1d; not for watch and audit\n"
	  "  event NAME           for watch and audit: as printed, or failure, or log\n\n"
	  "A state may stand alone. OPERATOR is = or !=, and for numbers < <= > >=, or\n"
	  "eq, ne, lt, le, gt, ge. HOST and PORT may be names.\n" },
};

void help_print_summary(FILE *out)
{
	fputs(summary, out);
}

/* Returns false if there is no such topic. */
bool help_print(const char *topic)
{
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		if (word_is(topic, topics[i].name)) {
			fputs(topics[i].text, stdout);
			return true;
		}
	}
	return false;
}
