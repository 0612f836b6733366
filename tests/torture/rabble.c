// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The threads of one process, which make random calls on the same ids and files.
 * A handle may be another id's by the time it is used, so the checker goes by uid.
 */
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include <rdma/hawser_option.h>

#include "../fixtures/puppet/abi.h"
#include "crowd.h"
#include "kernel/abi.h"

#define EVENT(name) UCM_##name
#include "sequence.h"

#define THREADS		4
#define FILES		2
#define SLOTS		16
#define LENDERS		6
#define MAX_UID		0x100000
#define GROUP_UID	MAX_UID
#define FIRST_PORT	7410
#define TIMEOUT_MS	1000
#define EVENT_COMM_EST	4
#define IWARP_DATA	251

static int files[FILES];
static atomic_ullong slots[SLOTS];	/* each a packed struct ucm_id */
static atomic_uint groups[SLOTS];
static atomic_int lenders[LENDERS];
static atomic_uint last_uid, last_qp;
static struct ifaddrs *interfaces;

/* Held from the reading of an event to its check, or the order would be lost. */
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
static struct {
	unsigned char stage;
	bool passive;
} ids[MAX_UID];

static __u64 new_uid(enum stage stage)
{
	unsigned int uid = ++last_uid;

	if (uid >= MAX_UID)
		pthread_exit(NULL);
	ids[uid].stage = stage;
	ids[uid].passive = stage == STAGE_REQUESTED;
	return uid;
}

/* Programs serve on the first port and the kernel on the second. Nobody has the third. */
static union ucm_addr on_port(union ucm_addr addr, unsigned int offset)
{
	addr.in.sin_port = htons(FIRST_PORT + offset);
	return addr;
}

static union ucm_addr some_server(void)
{
	return on_port(hosts[roll(nr_hosts)], roll(16) ? roll(2) : 2);
}

static union ucm_addr some_place(unsigned int offset)
{
	return on_port(roll(8) ? ucm_ip("::", 0) : hosts[roll(nr_hosts)], offset);
}

static void set(struct ucm_id id, int option, __u32 value)
{
	ucm_set_option(id, HAWSER_LEVEL_SET, option, &value, sizeof(value));
}

static __u64 pack(struct ucm_id id)
{
	return (__u64)id.fd << 32 | id.handle;
}

static struct ucm_id unpack(__u64 slot)
{
	return (struct ucm_id){ slot >> 32, slot };
}

/* The id takes the place of another, which goes. */
static void keep(struct ucm_id id)
{
	struct ucm_id old = unpack(atomic_exchange(&slots[roll(SLOTS)], pack(id)));

	if (old.fd && (old.fd != id.fd || old.handle != id.handle))
		ucm_destroy(old, NULL);
}

static int interface_of(const struct sockaddr_in *addr)
{
	for (struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		const struct sockaddr_in *own = (void *)each->ifa_addr;

		if (own && own->sin_family == AF_INET &&
		    own->sin_addr.s_addr == addr->sin_addr.s_addr)
			return if_nametoindex(each->ifa_name);
	}
	return 0;
}

/* iWARP needs a real QP. It is destroyed some time later, whatever it is doing then. */
static __u32 qp_for(struct ucm_id id)
{
	struct rdma_ucm_query_route_resp route;
	__u32 room = 0, number = 0;
	struct puppet_call call = { .response = (uintptr_t)&number };
	int fd;

	ucm_set_option(id, HAWSER_LEVEL_GET, HAWSER_OPT_MAX_CONNECT_DATA, &room, sizeof(room));
	if (room < IWARP_DATA || ucm_query_route(id, &route))
		return ++last_qp & 0xffffff;
	call.arg[0] = interface_of((void *)&route.src_addr);
	fd = must(open("/dev/hawser_puppet", O_RDWR));
	ucm_command(fd, PUPPET_LEND_QP, &call, sizeof(call), sizeof(number));
	fd = atomic_exchange(&lenders[roll(LENDERS)], fd);
	if (fd)
		close(fd);
	return number;
}

static void connect_id(struct ucm_id id)
{
	ucm_connect(id, &(struct rdma_ucm_conn_param){ .qp_num = qp_for(id) }, NULL);
}

static void accept_id(struct ucm_id id)
{
	ucm_accept(id, new_uid(STAGE_REQUESTED),
		   &(struct rdma_ucm_conn_param){ .qp_num = qp_for(id) }, NULL);
}

static void join(struct ucm_id id)
{
	union ucm_addr address = ucm_ip("239.1.1.0", 0);
	struct ucm_id group;

	address.in.sin_addr.s_addr |= htonl(1 + roll(3));
	if (!ucm_join(id, &address, roll(2), GROUP_UID, &group))
		groups[roll(SLOTS)] = group.handle;
}

static void check(const struct rdma_ucm_event_resp *event)
{
	bool multicast = event->event == UCM_MULTICAST_JOIN || event->event == UCM_MULTICAST_ERROR;
	enum stage before = STAGE_NEW, after = STAGE_ILLEGAL;

	tally->events++;
	tally->given_up += event->event == UCM_DISCONNECTED && (int)event->status == -EHOSTDOWN;
	if (multicast && event->uid == GROUP_UID)
		return;
	if (!multicast && event->uid <= last_uid) {
		before = ids[event->uid].stage;
		after = sequence_next(before, event->event, !ids[event->uid].passive &&
				      (int)event->status == -ETIMEDOUT);
		ids[event->uid].stage = after;
	}
	if (after != STAGE_ILLEGAL)
		return;
	tally->illegal++;
	warnx("%s, status %d, in stage %d of uid %llu", ucm_event_name(event->event),
	      (int)event->status, before, event->uid);
}

static void react(struct ucm_id id, unsigned int event)
{
	switch (event) {
	case UCM_ADDR_RESOLVED:
		ucm_resolve_route(id, TIMEOUT_MS);
		break;
	case UCM_ROUTE_RESOLVED:
		connect_id(id);
		break;
	case UCM_CONNECT_REQUEST:
		keep(id);
		if (roll(8))
			accept_id(id);
		break;
	case UCM_CONNECT_RESPONSE:
		ucm_accept(id, 0, NULL, NULL);
		break;
	case UCM_ESTABLISHED:
		tally->established++;
		if (roll(2))
			ucm_disconnect(id);
		break;
	case UCM_DISCONNECTED:
		ucm_disconnect(id);
		break;
	case UCM_MULTICAST_JOIN:
		tally->joined++;
		break;
	case UCM_DEVICE_REMOVAL:
		tally->removed++;
		break;
	}
}

static bool read_event(int fd)
{
	struct rdma_ucm_event_resp event;
	int err;

	pthread_mutex_lock(&reading);
	err = ucm_get_event(fd, &event, 0);
	if (!err)
		check(&event);
	pthread_mutex_unlock(&reading);
	if (!err)
		react((struct ucm_id){ fd, event.id }, event.event);
	return !err;
}

static void start_id(void)
{
	union ucm_addr server = some_server(), place = some_place(0), own = hosts[roll(nr_hosts)];
	bool datagram = !roll(4);
	struct ucm_id id;

	must(ucm_create(files[roll(FILES)], datagram ? RDMA_PS_UDP : RDMA_PS_TCP, 0,
			new_uid(STAGE_NEW), &id));
	keep(id);
	if (!roll(4)) {
		set(id, HAWSER_OPT_REUSEPORT, 1);
		if (!ucm_bind(id, &place))
			ucm_listen(id, 1 + roll(8));
	} else if (datagram && roll(2)) {
		if (!ucm_bind(id, &own))
			join(id);
	} else {
		ucm_resolve_addr(id, NULL, &server, TIMEOUT_MS);
	}
}

static void start_kernel_id(void)
{
	struct torture_job job = { .seed = roll(RAND_MAX), .datagram = !roll(4) };
	int fd = must(open("/dev/hawser_torture", O_WRONLY));

	job.role = roll(6) ? TORTURE_CLIENT : TORTURE_SERVER;
	job.address = (job.role == TORTURE_SERVER ? some_place(1) : some_server()).storage;
	if (write(fd, &job, sizeof(job)) < 0 && errno == EAGAIN)
		usleep(10000);
	close(fd);
}

static void reopen(int fd)
{
	int fresh = must(ucm_open());

	must(dup3(fresh, fd, O_CLOEXEC));
	close(fresh);
}

static void describe(struct ucm_id id)
{
	struct rdma_ucm_query_route_resp route;
	struct rdma_ucm_query_addr_resp reply;
	struct ib_uverbs_qp_attr attr;
	__u32 value;

	ucm_query_route(id, &route);
	ucm_query(id, roll(3), &reply, sizeof(reply));
	ucm_init_qp_attr(id, roll(4), &attr);
	ucm_set_option(id, HAWSER_LEVEL_GET, roll(HAWSER_NR_OPTIONS), &value, sizeof(value));
}

/* Any call, whether or not it suits the id's state. */
static void disturb(unsigned int slot)
{
	union ucm_addr server = some_server();
	struct ucm_id id = unpack(slots[slot]);

	if (!id.fd)
		return;
	switch (roll(18)) {
	case 0:
		ucm_destroy(id, NULL);
		break;
	case 1 ... 2:
		if (!ucm_migrate(&id, files[roll(FILES)], NULL)) {
			slots[slot] = pack(id);
			tally->migrated++;
		}
		break;
	case 3:
		join(id);
		break;
	case 4 ... 5:
		ucm_leave((struct ucm_id){ id.fd, groups[slot] }, NULL);
		break;
	case 6:
		ucm_disconnect(id);
		break;
	case 7:
		ucm_reject(id, NULL, 0, 0);
		break;
	case 8:
		ucm_notify(id, EVENT_COMM_EST);
		break;
	case 9:
		ucm_resolve_addr(id, NULL, &server, 1 + roll(TIMEOUT_MS));
		ucm_resolve_route(id, 1 + roll(TIMEOUT_MS));
		break;
	case 10:
		connect_id(id);
		break;
	case 11:
		accept_id(id);
		break;
	case 12:
		ucm_listen(id, 1);
		break;
	case 13:
		set(id, roll(HAWSER_NR_OPTIONS), roll(3));
		break;
	case 14:
		if (!roll(32))
			reopen(id.fd);
		break;
	default:
		describe(id);
	}
}

static void *riot(void *seed)
{
	dice = (uintptr_t)seed;
	for (;; tally->calls++) {
		unsigned int choice = roll(16);

		if (choice < 8) {
			/* A pause leaves the kernel's workers some of the processor. */
			if (!read_event(files[roll(FILES)]))
				usleep(roll(40000));
		} else if (choice < 9) {
			start_id();
		} else if (choice < 10) {
			start_kernel_id();
		} else {
			disturb(roll(SLOTS));
		}
	}
	return NULL;
}

void rabble_start(void)
{
	pthread_t thread;

	/* ib_cm refuses a QP number that a recent connection used. */
	last_qp = getpid() << 10;
	getifaddrs(&interfaces);
	for (int i = 0; i < FILES; i++)
		files[i] = must(ucm_open());
	for (int i = 0; i < THREADS; i++)
		must(-pthread_create(&thread, NULL, riot, (void *)(uintptr_t)roll(RAND_MAX)));
}
