// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Commands for the character device. A step holds their arguments, and behind
 * them an option's value. Pointers, descriptors and small handles are filled in
 * as it runs; its variant chooses the file, and now and then a bad pointer.
 */
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rdma/hawser_option.h>

#include "fuzz.h"

#define PAGE		4096
#define ROOM		1024
#define UNTOUCHED	0xa5
#define NEARBY		8
#define VALUE_AT	sizeof(struct rdma_ucm_set_option)
#define PRIMARY_PATH	(IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

/* Older headers lack these. */
#define CMD_WRITE_EVENT	24
#define EVENT_USER	18
struct rdma_ucm_own_event {
	__u32 id, reserved, event, status;
	__u8 param[304];
};

#define CMD(name)		RDMA_USER_CM_CMD_##name
#define AT(type, field)		(1 + offsetof(struct rdma_ucm_##type, field))
#define PLAIN(type)		{ sizeof(struct rdma_ucm_##type), AT(type, id), 0 }
#define POINTS(type, field)	{ sizeof(struct rdma_ucm_##type), AT(type, id), AT(type, field) }

/* The two offsets are one too high, so that 0 is none. */
static const struct {
	unsigned int size, handle, pointer;
} layouts[UINT8_MAX + 1] = {
	[CMD(CREATE_ID)] = { sizeof(struct rdma_ucm_create_id), 0, AT(create_id, response) },
	[CMD(GET_EVENT)] = { sizeof(struct rdma_ucm_get_event), 0, AT(get_event, response) },
	[CMD(LEAVE_MCAST)] = { sizeof(struct rdma_ucm_destroy_id), 0, AT(destroy_id, response) },
	[CMD(DESTROY_ID)] = POINTS(destroy_id, response),
	[CMD(QUERY_ROUTE)] = POINTS(query, response),
	[CMD(QUERY)] = POINTS(query, response),
	[CMD(INIT_QP_ATTR)] = POINTS(init_qp_attr, response),
	[CMD(SET_OPTION)] = POINTS(set_option, optval),
	[CMD(JOIN_IP_MCAST)] = POINTS(join_ip_mcast, response),
	[CMD(JOIN_MCAST)] = POINTS(join_mcast, response),
	[CMD(MIGRATE_ID)] = POINTS(migrate_id, response),
	[CMD(BIND_IP)] = PLAIN(bind_ip),
	[CMD(BIND)] = PLAIN(bind),
	[CMD(RESOLVE_IP)] = PLAIN(resolve_ip),
	[CMD(RESOLVE_ADDR)] = PLAIN(resolve_addr),
	[CMD(RESOLVE_ROUTE)] = PLAIN(resolve_route),
	[CMD(CONNECT)] = PLAIN(connect),
	[CMD(LISTEN)] = PLAIN(listen),
	[CMD(ACCEPT)] = PLAIN(accept),
	[CMD(REJECT)] = PLAIN(reject),
	[CMD(DISCONNECT)] = PLAIN(disconnect),
	[CMD(NOTIFY)] = PLAIN(notify),
	[CMD_WRITE_EVENT] = PLAIN(own_event),
};

union arguments {
	struct rdma_ucm_create_id create;
	struct rdma_ucm_query query;
	struct rdma_ucm_init_qp_attr qp_attr;
	struct rdma_ucm_set_option option;
	struct rdma_ucm_join_ip_mcast join_ip;
	struct rdma_ucm_join_mcast join;
	struct rdma_ucm_migrate_id migrate;
	struct rdma_ucm_bind_ip bind_ip;
	struct rdma_ucm_bind bind;
	struct rdma_ucm_resolve_ip resolve_ip;
	struct rdma_ucm_resolve_addr resolve;
	struct rdma_ucm_resolve_route route;
	struct rdma_ucm_connect connect;
	struct rdma_ucm_listen listen;
	struct rdma_ucm_accept accept;
	struct rdma_ucm_reject reject;
	struct rdma_ucm_notify notify;
	struct rdma_ucm_own_event event;
	__u8 bytes[STEP_DATA];
};

__u32 last_qp;
static int files[2] = { -1, -1 };
/* A page to write to, one that can only be read, and one that cannot. */
static __u8 *pages;
static __u32 first_handle;
static bool has_ids, may_get_event;

static void command_open(void)
{
	pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(mprotect(pages + PAGE, PAGE, PROT_READ));
	must(mprotect(pages + 2 * PAGE, PAGE, PROT_NONE));
}

static void invent_option(union arguments *args)
{
	static const __u32 levels[] = {
		RDMA_OPTION_ID, RDMA_OPTION_IB, HAWSER_LEVEL_SET, HAWSER_LEVEL_SET,
		HAWSER_LEVEL_GET, HAWSER_LEVEL_QUERY,
	};
	struct rdma_ucm_set_option *option = &args->option;
	struct ib_path_rec_data path = { .flags = PRIMARY_PATH };
	union ucm_addr peer = some_address();
	__u32 number = some_number();

	option->level = levels[roll(ARRAY_SIZE(levels))];
	option->optname = roll(HAWSER_NR_OPTIONS + 1);
	option->optlen = sizeof(number);
	memcpy(&args->bytes[VALUE_AT], &number, sizeof(number));
	if (option->level == RDMA_OPTION_ID) {
		option->optname = roll(4);
		option->optlen = option->optname % 3 ? sizeof(int) : 1;
	} else if (option->level == RDMA_OPTION_IB) {
		/* IBTA volume 1, 15.2.5.16: GIDs, LIDs, P_Key, and then MTU and rate. */
		memcpy(&path.path_rec[2], &peer.ib.gid, sizeof(peer.ib.gid));
		memcpy(&path.path_rec[6], &peer.ib.gid, sizeof(peer.ib.gid));
		path.path_rec[10] = htonl(0x10001);
		path.path_rec[12] = htonl(0x80ffff);
		path.path_rec[13] = htonl(0x8383);
		option->optname = RDMA_OPTION_IB_PATH;
		option->optlen = sizeof(path);
		memcpy(&args->bytes[VALUE_AT], &path, sizeof(path));
	} else if (option->level == HAWSER_LEVEL_QUERY) {
		option->optname = roll(2);
		option->optlen = option->optname ? sizeof(path) : sizeof(struct hawser_source);
		memcpy(&args->bytes[VALUE_AT], &peer, sizeof(peer));
	}
}

static struct rdma_ucm_conn_param some_param(void)
{
	return (struct rdma_ucm_conn_param){
		.valid = !!roll(8), .private_data_len = roll(2) ? 0 : some_number(),
		.qkey = roll(2), .responder_resources = roll(2), .initiator_depth = roll(2),
	};
}

static void invent_arguments(union arguments *args, unsigned int op, union ucm_addr addr)
{
	static const __u16 spaces[] = { RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB, RDMA_PS_IPOIB };
	union ucm_addr group = roll(2) ? ucm_ip("239.1.1.1", 0) : addr, source = some_address();

	switch (op) {
	case CMD(CREATE_ID):
		args->create.uid = !!roll(16);
		args->create.ps = spaces[roll(2) ? 0 : roll(ARRAY_SIZE(spaces))];
		args->create.qp_type = roll(2) ? UCM_QPT_RC : roll(12);
		break;
	case CMD(QUERY):
	case CMD(INIT_QP_ATTR):
		args->query.option = roll(4);
		break;
	case CMD(SET_OPTION):
		invent_option(args);
		break;
	case CMD(JOIN_IP_MCAST):
		args->join_ip = (struct rdma_ucm_join_ip_mcast){ .uid = 1, .addr = group.in6 };
		break;
	case CMD(JOIN_MCAST):
		args->join = (struct rdma_ucm_join_mcast){
			.uid = 1, .addr = group.storage, .addr_size = ucm_addr_size(&group),
			.join_flags = roll(2),
		};
		break;
	case CMD(BIND_IP):
		args->bind_ip.addr = addr.in6;
		break;
	case CMD(BIND):
		args->bind.addr = addr.storage;
		args->bind.addr_size = ucm_addr_size(&addr);
		break;
	case CMD(RESOLVE_IP):
		args->resolve_ip.dst_addr = addr.in6;
		args->resolve_ip.timeout_ms = some_number();
		break;
	case CMD(RESOLVE_ADDR):
		args->resolve = (struct rdma_ucm_resolve_addr){
			.src_addr = source.storage,
			.src_size = roll(8) ? 0 : ucm_addr_size(&source),
			.dst_addr = addr.storage, .dst_size = ucm_addr_size(&addr),
			.timeout_ms = some_number(),
		};
		break;
	case CMD(RESOLVE_ROUTE):
		args->route.timeout_ms = roll(2) ? 1000 : some_number();
		break;
	case CMD(CONNECT):
		args->connect.conn_param = some_param();
		break;
	case CMD(ACCEPT):
		args->accept = (struct rdma_ucm_accept){ .uid = 1, .conn_param = some_param() };
		break;
	case CMD(NOTIFY):
		args->notify.event = roll(2) ? 4 : some_number();
		break;
	case CMD_WRITE_EVENT:
		args->event.event = EVENT_USER + roll(2);
		break;
	}
}

static void invent_command(struct step *step, unsigned int op, __u32 handle, union ucm_addr addr)
{
	union arguments args = {};

	invent_arguments(&args, op, addr);
	if (layouts[op].handle)
		memcpy(&args.bytes[layouts[op].handle - 1], &handle, sizeof(handle));
	*step = (struct step){ .op = op, .in = layouts[op].size, .out = ROOM };
	if (op == CMD(SET_OPTION))
		step->in += args.option.optlen;
	memcpy(step->data, &args, sizeof(step->data));
}

static void command_invent(struct step *step)
{
	invent_command(step, roll(3) ? roll(CMD_WRITE_EVENT + 1) : CMD(SET_OPTION), roll(3),
		       some_address());
}

/* The start of what a server, a client and their request would do; or a group's member. */
void invent_conversation(struct program *program)
{
	static const __u8 connection[][2] = {
		{ CMD(CREATE_ID) }, { CMD(CREATE_ID) }, { CMD(BIND), 0 }, { CMD(LISTEN), 0 },
		{ CMD(RESOLVE_ADDR), 1 }, { CMD(GET_EVENT) }, { CMD(RESOLVE_ROUTE), 1 },
		{ CMD(GET_EVENT) }, { CMD(CONNECT), 1 }, { CMD(GET_EVENT) }, { CMD(ACCEPT), 2 },
		{ CMD(GET_EVENT) }, { CMD(ACCEPT), 1 }, { CMD(GET_EVENT) }, { CMD(DISCONNECT), 2 },
		{ CMD(GET_EVENT) },
	}, member[][2] = {
		{ CMD(CREATE_ID) }, { CMD(BIND) }, { CMD(JOIN_MCAST) }, { CMD(GET_EVENT) },
		{ CMD(LEAVE_MCAST) },
	};
	bool connects = roll(4);
	const __u8 (*script)[2] = connects ? connection : member;
	union ucm_addr addr = some_address();
	struct step *steps = program->steps;

	if (addr.sa.sa_family != AF_IB)
		addr.in.sin_port = htons(FIRST_PORT + NR_PORTS);
	program->count = 2 + roll((connects ? ARRAY_SIZE(connection) : ARRAY_SIZE(member)) - 1);
	for (unsigned int i = 0; i < program->count; i++) {
		invent_command(&steps[i], script[i][0], script[i][1], addr);
		if (steps[i].op == CMD(ACCEPT) && script[i][1] == 1)
			((union arguments *)steps[i].data)->accept.conn_param.valid = 0;
	}
	if (connects)
		steps[1] = steps[0];
	else if (roll(4))
		((union arguments *)steps[0].data)->create.ps = RDMA_PS_UDP;
}

static __u8 *pointer_for(const struct step *step)
{
	switch (step->variant >> 4) {
	case 12:
		return pages + PAGE - 2;
	case 13:
		return pages + PAGE;
	case 14:
		return pages + 2 * PAGE;
	case 15:
		return (__u8 *)-PAGE;
	default:
		return pages;
	}
}

/* Returns how much the command may write at its pointer. */
static size_t fill_in(union arguments *args, const struct step *step)
{
	__u64 pointer = (uintptr_t)pointer_for(step);
	__u32 handle;

	memset(pages, UNTOUCHED, PAGE);
	if (layouts[step->op].pointer)
		memcpy(&args->bytes[layouts[step->op].pointer - 1], &pointer, sizeof(pointer));
	if (layouts[step->op].handle) {
		memcpy(&handle, &args->bytes[layouts[step->op].handle - 1], sizeof(handle));
		handle += handle < NEARBY ? first_handle : 0;
		memcpy(&args->bytes[layouts[step->op].handle - 1], &handle, sizeof(handle));
	}
	/* ib_cm refuses a QP number that a recent connection used. */
	if (step->op == CMD(CONNECT) && !args->connect.conn_param.qp_num)
		args->connect.conn_param.qp_num = ++last_qp;
	if (step->op == CMD(ACCEPT) && !args->accept.conn_param.qp_num)
		args->accept.conn_param.qp_num = ++last_qp;
	if (step->op == CMD(MIGRATE_ID) && args->migrate.fd < ARRAY_SIZE(files))
		args->migrate.fd = files[args->migrate.fd];
	if (step->op != CMD(SET_OPTION))
		return step->out;
	memcpy(pages, &args->bytes[VALUE_AT], STEP_DATA - VALUE_AT);
	return args->option.optlen > STEP_DATA ? args->option.optlen : STEP_DATA;
}

static bool command_run(const struct step *step)
{
	union arguments args;
	struct pollfd file = { .events = POLLIN };
	size_t room;
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(files) && files[1] < 0; i++)
		files[i] = must(ucm_open());
	file.fd = files[(step->variant & 3) == 3];
	memcpy(&args, step->data, sizeof(step->data));
	room = fill_in(&args, step);
	if (step->op == CMD(GET_EVENT) && may_get_event)
		poll(&file, 1, 50);
	err = ucm_command(file.fd, step->op, &args, step->in, step->out);
	may_get_event = !err && step->op != CMD(GET_EVENT) && step->op != CMD(CREATE_ID);

	if (!err && step->op == CMD(CREATE_ID) && !has_ids) {
		memcpy(&first_handle, pages, sizeof(first_handle));
		has_ids = true;
	}
	examine_reply(pages, ROOM);
	if (pointer_for(step) == pages && room < ROOM && pages[room] != UNTOUCHED)
		complain("a reply went past its room");
	return !err;
}

static void command_tidy(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(files) && files[i] >= 0; i++) {
		close(files[i]);
		files[i] = -1;
	}
	has_ids = false;
}

const struct target_ops command_target = {
	"commands and options", command_open, command_invent, command_run, command_tidy,
};
