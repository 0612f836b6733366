// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Our generic netlink family, and the messages of iwpmd. A step holds the attributes. */
#include <linux/genetlink.h>
#include <rdma/rdma_netlink.h>

#include <rdma/hawser_netlink.h>
#include <rdma/hawser_rule.h>

#include "fuzz.h"

#define VARIANT_DUMP	1
#define VARIANT_RECENT	2	/* kill the ids of the last dump */

static int monitor, mapper;
static __u16 family;
static __u64 cookies[8];

static void put(struct step *step, int type, const void *value, size_t len)
{
	struct nlattr header = { .nla_len = NLA_HDRLEN + len, .nla_type = type };

	memcpy(&step->data[step->in], &header, sizeof(header));
	memcpy(&step->data[step->in + NLA_HDRLEN], value, len);
	step->in += NLA_ALIGN(header.nla_len);
}

/* A tally that stands still can look like poison on every try, but hardly all of it. */
static void blank_tally(__u8 *value, size_t len)
{
	if (memcmp(value, value + 1, len - 1))
		memset(value, 0, len);
}

static void note_attribute(int type, void *value, size_t len)
{
	static unsigned int next;

	if (type == HAWSER_A_COOKIE)
		memcpy(&cookies[next++ % ARRAY_SIZE(cookies)], value, sizeof(*cookies));
	if (type == HAWSER_A_COOKIE || type == HAWSER_A_COUNT || type == HAWSER_A_SUM_NS ||
	    type == HAWSER_A_AGE_MS || type == HAWSER_A_ELAPSED_MS || type == HAWSER_A_QPN ||
	    type == HAWSER_A_HITS || type == HAWSER_A_REFUSED || type == HAWSER_A_RULE ||
	    type == HAWSER_A_RTT_NS || type == HAWSER_A_TIME_NS)
		blank_tally(value, len);
}

static void note_attributes(struct nlmsghdr *message)
{
	char *at = (char *)NLMSG_DATA(message) + GENL_HDRLEN;

	while (at < (char *)message + message->nlmsg_len) {
		const struct nlattr *attr = (void *)at;

		if (message->nlmsg_type == family)
			note_attribute(attr->nla_type, at + NLA_HDRLEN, attr->nla_len - NLA_HDRLEN);
		else if (attr->nla_type == CTRL_ATTR_FAMILY_ID)
			memcpy(&family, at + NLA_HDRLEN, sizeof(family));
		at += attr->nla_type & NLA_F_NESTED ? NLA_HDRLEN : NLA_ALIGN(attr->nla_len);
	}
}

/* Reads every reply, and says whether none was an error. */
static bool drain(int fd)
{
	static long buffer[4096];
	bool good = true;
	ssize_t len;

	while ((len = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0) {
		struct nlmsghdr *message = (void *)buffer;
		ssize_t left = len;

		for (; NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
			if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
				good &= !*(int *)NLMSG_DATA(message);
			else if (fd == monitor)
				note_attributes(message);
		}
		examine_reply(buffer, len);
	}
	return good;
}

static bool exchange(int fd, __u16 type, const struct step *step)
{
	struct {
		struct nlmsghdr header;
		__u8 body[GENL_HDRLEN + STEP_DATA];
	} message = { .header = { .nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST } };
	size_t skip = fd == monitor ? GENL_HDRLEN : 0;

	message.body[0] = step->op;
	memcpy(&message.body[skip], step->data, step->in);
	message.header.nlmsg_len = NLMSG_LENGTH(skip + step->in);
	if (step->variant & VARIANT_DUMP)
		message.header.nlmsg_flags |= NLM_F_DUMP;
	must(send(fd, &message, message.header.nlmsg_len, 0));
	return drain(fd);
}

static void monitor_open(void)
{
	struct step step = { .op = CTRL_CMD_GETFAMILY };

	monitor = must(socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC));
	put(&step, CTRL_ATTR_FAMILY_NAME, HAWSER_GENL_NAME, sizeof(HAWSER_GENL_NAME));
	if (!exchange(monitor, GENL_ID_CTRL, &step))
		errx(1, "no netlink family");
}

static void put_u32(struct step *step, int type, __u32 value)
{
	put(step, type, &value, sizeof(value));
}

/* Turns what has been put since @start, after an empty attribute there, into a nest. */
static void nest_end(struct step *step, size_t start)
{
	__u16 len = step->in - start;

	memcpy(&step->data[start], &len, sizeof(len));
}

static void rule_invent_match(struct step *step)
{
	struct hawser_prefix prefix = { { [10] = 0xff, 0xff, 10, 77, roll(2) }, 120 + roll(9) };
	struct hawser_range ports[] = { { FIRST_PORT, FIRST_PORT + roll(NR_PORTS) }, { 1, 1 } };
	struct hawser_range uids = { roll(2), some_number() };

	if (roll(2))
		put(step, HAWSER_RULE_A_FROM + roll(2), &prefix, sizeof(prefix));
	if (roll(2))
		put(step, HAWSER_RULE_A_PORTS, ports, (1 + roll(2)) * sizeof(*ports));
	if (!roll(4))
		put(step, HAWSER_RULE_A_UIDS, &uids, sizeof(uids));
	if (!roll(4))
		put(step, HAWSER_RULE_A_IFNAME + roll(2), "lo", sizeof("lo"));
	if (!roll(4))
		put(step, HAWSER_RULE_A_CGROUP + roll(2), "/a/b", sizeof("/a/b"));
}

static void rule_invent(struct step *step)
{
	__u32 verdict = roll(HAWSER_VERDICT_LIMIT + 1);
	size_t spec, settings;

	if (roll(4))
		put_u32(step, HAWSER_A_RULE, 1 + roll(64));
	if (step->op == HAWSER_CMD_RULE_DELETE && roll(2))
		return;

	spec = step->in;
	put(step, HAWSER_A_RULE_SPEC | NLA_F_NESTED, "", 0);
	put_u32(step, HAWSER_RULE_A_DIRECTION, HAWSER_IN + roll(2));
	rule_invent_match(step);
	put_u32(step, HAWSER_RULE_A_VERDICT, verdict);
	if (verdict == HAWSER_VERDICT_LIMIT)
		put_u32(step, HAWSER_RULE_A_LIMIT, roll(4));
	if (!roll(4))
		put(step, roll(2) ? HAWSER_RULE_A_PER_PEER : HAWSER_RULE_A_FORCE, "", 0);
	if (!verdict || !roll(4)) {
		settings = step->in;
		put(step, HAWSER_RULE_A_SETTINGS | NLA_F_NESTED, "", 0);
		put_u32(step, roll(HAWSER_NR_SETTINGS), roll(2) ? roll(16) : some_number());
		nest_end(step, settings);
	}
	nest_end(step, spec);
}

static void monitor_invent(struct step *step)
{
	union ucm_addr local = some_address(), peer = some_address();
	__u64 none[ARRAY_SIZE(cookies)] = {};
	__u32 number = some_number();

	step->op = roll(2) ? roll(HAWSER_CMD_TALLY + 1) :
		   roll(2) ? HAWSER_CMD_ROUTE : HAWSER_CMD_RULE_ADD;
	if (step->op == HAWSER_CMD_ID || step->op == HAWSER_CMD_FAILURE ||
	    step->op == HAWSER_CMD_RULE || step->op == HAWSER_CMD_TALLY ||
	    step->op == HAWSER_CMD_PING || (step->op == HAWSER_CMD_STATS && roll(2)))
		step->variant = VARIANT_DUMP;
	if (step->op == HAWSER_CMD_PING)
		put_u32(step, HAWSER_A_LIMIT, 1 + roll(20));
	else if (step->variant == VARIANT_DUMP && !roll(3))
		put(step, HAWSER_A_ALL_NETNS, "", 0);
	if (step->op == HAWSER_CMD_RULE_ADD || step->op == HAWSER_CMD_RULE_DELETE ||
	    step->op == HAWSER_CMD_RULE_STAGE)
		rule_invent(step);
	if (step->op == HAWSER_CMD_KILL) {
		step->variant = VARIANT_RECENT;
		put(step, HAWSER_A_COOKIES, none, sizeof(cookies));
	}
	if (step->op != HAWSER_CMD_ROUTE && step->op != HAWSER_CMD_PING)
		return;
	if (!roll(3))
		put(step, HAWSER_A_LOCAL, &local, ucm_addr_size(&local));
	if (roll(4))
		put(step, HAWSER_A_PEER, &peer, ucm_addr_size(&peer));
	if (!roll(4))
		put(step, HAWSER_A_IFINDEX, &number, sizeof(number));
}

static bool monitor_run(const struct step *given)
{
	struct step step = *given;

	if (step.variant & VARIANT_RECENT)
		memcpy(&step.data[NLA_HDRLEN], cookies, sizeof(cookies));
	return exchange(monitor, family, &step);
}

/* A rule that stayed would keep the later programs from connecting. */
static void monitor_tidy(void)
{
	static const struct step begin = { .op = HAWSER_CMD_RULE_BEGIN };
	static const struct step commit = { .op = HAWSER_CMD_RULE_COMMIT };

	if (!exchange(monitor, family, &begin) || !exchange(monitor, family, &commit))
		complain("the rules cannot be flushed");
}

static void mapper_open(void)
{
	mapper = must(socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA));
}

static void mapper_invent(struct step *step)
{
	/* Each attribute in turn: a number of so many bytes, a name or an address. */
	static const char * const formats[RDMA_NL_IWPM_NUM_OPS] = {
		[RDMA_NL_IWPM_REG_PID] = "4nn22", [RDMA_NL_IWPM_ADD_MAPPING] = "4aa2",
		[RDMA_NL_IWPM_QUERY_MAPPING] = "4aaaa2", [RDMA_NL_IWPM_REMOVE_MAPPING] = "4a",
		[RDMA_NL_IWPM_REMOTE_INFO] = "4aaaa2", [RDMA_NL_IWPM_HANDLE_ERR] = "42",
		[RDMA_NL_IWPM_MAPINFO] = "n2", [RDMA_NL_IWPM_MAPINFO_NUM] = "444",
		[RDMA_NL_IWPM_HELLO] = "2",
	};
	static const char name[] = "iWarpPortMapperUser";

	step->op = roll(RDMA_NL_IWPM_NUM_OPS);
	for (int i = 0; formats[step->op][i]; i++) {
		union ucm_addr addr = some_address();
		char kind = formats[step->op][i];
		__u32 number = some_number();

		if (kind == 'n')
			put(step, i + 1, name, sizeof(name));
		else if (kind == 'a')
			put(step, i + 1, &addr, sizeof(addr));
		else
			put(step, i + 1, &number, kind - '0');
	}
}

static bool mapper_run(const struct step *step)
{
	return exchange(mapper, RDMA_NL_GET_TYPE(RDMA_NL_IWCM, step->op), step);
}

const struct target_ops monitor_target = {
	"generic netlink", monitor_open, monitor_invent, monitor_run, monitor_tidy,
};

const struct target_ops mapper_target = {
	"the port mapper's messages", mapper_open, mapper_invent, mapper_run, NULL,
};
