// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ucma_races ADDRESS DEVICE SEED ROUNDS: threads send random commands for the same few
 * handles to the same two files. The kernel's checkers are the main judge.
 *
 * A phase lasts until every kind of step has succeeded ROUNDS times, so a slow
 * machine makes it longer, not weaker.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "common.h"

#define THREADS 4
#define HANDLES 16
#define GROUPS 4
#define PORT 7410
#define PHASE_SECONDS 200

enum step { ESTABLISHED, JOINED, LEFT, MIGRATED, DESTROYED, STEPS };

static const char * const step_names[STEPS] = {
	"established", "joined", "left", "migrated", "destroyed",
};

static union ucm_addr server, local;
static int files[2];
static atomic_long done[STEPS], events_read, events_reported;
static atomic_uint highest_handle, qp_num = 0x10000;
static atomic_bool stopping, closing;
static __thread unsigned int seed;

static unsigned int pick(unsigned int limit)
{
	return rand_r(&seed) % limit;
}

static void note_handle(__u32 handle)
{
	unsigned int highest = highest_handle;

	while (handle > highest && !atomic_compare_exchange_weak(&highest_handle, &highest, handle))
		;
}

static void destroy(struct ucm_id id)
{
	__u32 count;

	if (ucm_destroy(id, &count))
		return;
	events_reported += count;
	done[DESTROYED]++;
}

/* Whether there is a new id among the handles that the threads fight over. */
static bool create(int fd, __u16 ps, struct ucm_id *id)
{
	must(ucm_create(fd, ps, 0, 1, id));
	note_handle(id->handle);
	if (id->handle >= HANDLES)
		destroy(*id);
	return id->handle < HANDLES;
}

static void join(struct ucm_id id)
{
	union ucm_addr group = ucm_ip("239.1.1.0", 0);
	struct ucm_id membership;

	group.in.sin_addr.s_addr |= htonl(1 + pick(GROUPS));
	ucm_join(id, &group, pick(2), 1, &membership);
}

/* Takes a connection one step on. Its handle may be another id's by now. */
static void read_event(int fd)
{
	struct rdma_ucm_conn_param param = { .qp_num = qp_num++ };
	struct rdma_ucm_event_resp event;
	struct ucm_id id = { .fd = fd };

	if (ucm_get_event(fd, &event, 1))
		return;
	events_read++;
	id.handle = event.id;

	switch (event.event) {
	case UCM_ADDR_RESOLVED:
		ucm_resolve_route(id, 1000);
		break;
	case UCM_ROUTE_RESOLVED:
		ucm_connect(id, &param, NULL);
		break;
	case UCM_CONNECT_REQUEST:
		note_handle(id.handle);
		ucm_accept(id, 1, &param, NULL);
		break;
	case UCM_CONNECT_RESPONSE:
		ucm_accept(id, 0, NULL, NULL);
		break;
	case UCM_ESTABLISHED:
		done[ESTABLISHED]++;
		ucm_disconnect(id);
		break;
	case UCM_MULTICAST_JOIN:
		done[JOINED]++;
		break;
	default:
		destroy(id);
	}
}

static void start_something(int fd)
{
	struct ucm_id id;

	switch (pick(4)) {
	case 0:
		if (create(fd, RDMA_PS_TCP, &id) && (ucm_bind(id, &server) || ucm_listen(id, 0)))
			destroy(id);
		break;
	case 1:
		if (create(fd, RDMA_PS_UDP, &id) && !ucm_bind(id, &local))
			join(id);
		break;
	default:
		if (create(fd, RDMA_PS_TCP, &id))
			ucm_resolve_addr(id, NULL, &server, 1000);
	}
}

static void reopen(int fd)
{
	int fresh = must(ucm_open());

	must(dup3(fresh, fd, O_CLOEXEC));
	close(fresh);
}

static void disturb(struct ucm_id id)
{
	struct rdma_ucm_query_route_resp route;
	struct rdma_ucm_query_addr_resp reply;
	struct ib_uverbs_qp_attr attr;

	switch (pick(12)) {
	case 0 ... 3:
		destroy(id);
		break;
	case 4 ... 5:
		done[MIGRATED] += !ucm_migrate(&id, files[pick(2)], NULL);
		break;
	case 6 ... 7:
		id.handle %= GROUPS;
		done[LEFT] += !ucm_leave(id, NULL);
		break;
	case 8:
		join(id);
		break;
	case 9:
		ucm_query_route(id, &route);
		ucm_query(id, pick(3), &reply, sizeof(reply));
		ucm_init_qp_attr(id, pick(4), &attr);
		break;
	case 10:
		if (pick(2))
			ucm_disconnect(id);
		else
			ucm_reject(id, NULL, 0, 0);
		break;
	default:
		if (closing && !pick(8))
			reopen(id.fd);
	}
}

static void *work(void *first_seed)
{
	seed = (uintptr_t)first_seed;
	while (!stopping) {
		struct ucm_id id = { .fd = files[pick(2)], .handle = pick(HANDLES) };
		unsigned int roll = pick(10);

		if (roll < 5)
			read_event(id.fd);
		else if (roll < 6)
			start_something(id.fd);
		else
			disturb(id);
	}
	return NULL;
}

static void start_threads(pthread_t *threads)
{
	uintptr_t i;

	for (i = 0; i < STEPS; i++)
		done[i] = 0;
	stopping = false;
	for (i = 0; i < THREADS; i++)
		must(-pthread_create(&threads[i], NULL, work, (void *)(uintptr_t)rand_r(&seed)));
}

static void stop_threads(pthread_t *threads)
{
	int i;

	stopping = true;
	for (i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	printf("#");
	for (i = 0; i < STEPS; i++)
		printf(" %ld %s,", (long)done[i], step_names[i]);
	printf(" %ld events so far\n", (long)events_read);
}

static void await_progress(long rounds)
{
	time_t start = time(NULL);
	int step;

	for (step = 0; step < STEPS; step++) {
		while (done[step] < rounds) {
			if (time(NULL) - start > PHASE_SECONDS + rounds)
				errx(1, "only %ld %s", (long)done[step], step_names[step]);
			usleep(20000);
		}
	}
}

/* Handles are given lowest first, so a leaked one shows as a gap. */
static long leaked_handles(void)
{
	unsigned int i, count = highest_handle + HANDLES;
	int fd = must(ucm_open());
	struct ucm_id id = {};

	for (i = 0; i < count; i++)
		id = new_id(fd, RDMA_PS_TCP);
	close(fd);
	return id.handle + 1 - count;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	unsigned int handle;
	long rounds;

	if (argc != 5)
		errx(2, "usage: ucma_races ADDRESS DEVICE SEED ROUNDS");
	server = ucm_ip(argv[1], PORT);
	local = ucm_ip(argv[1], 0);
	seed = strtoul(argv[3], NULL, 0);
	rounds = atol(argv[4]);
	files[0] = must(ucm_open());
	files[1] = must(ucm_open());

	/* While no file is closed, every event that was read is reported by one destroy. */
	start_threads(threads);
	await_progress(rounds);
	stop_threads(threads);
	for (handle = 0; handle <= highest_handle; handle++) {
		destroy((struct ucm_id){ files[0], handle });
		destroy((struct ucm_id){ files[1], handle });
	}
	expect("the events reported are the events read", events_read, events_reported);

	closing = true;
	start_threads(threads);
	await_progress(rounds);
	expect("the device goes while files and ids come and go", 0, delete_device(argv[2]));
	stop_threads(threads);
	close(files[0]);
	close(files[1]);
	expect("no handle is leaked", 0, leaked_handles());
	return 0;
}
