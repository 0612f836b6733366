// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * option_stress ADDRESS DIALS SEED: the members of a program's group and of a kernel
 * consumer's come, go and change their backlogs, under clients that give up at random
 * moments. One member of each stays throughout, so no port ever lacks a listener.
 *
 * For InfiniBand and RoCE, where an id needs no QP.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rdma/hawser_option.h>

#include "../fixtures/puppet/abi.h"
#include "../ucma/common.h"

#define PORT		7600
#define ANCHOR_BACKLOG	2

static union ucm_addr server_addr[2];	/* the second is the kernel group's */
static atomic_bool clients_stop, members_stop;
static atomic_uint qp_numbers = 0x200000;
static __thread unsigned int seed;

/* What happened, and then what must not. */
static atomic_int joined, left_unread, established, dialled, expired;
static atomic_int refused, second_outcomes, odd_outcomes;

static unsigned int pick(unsigned int count)
{
	return rand_r(&seed) % count;
}

static void set(struct ucm_id id, enum hawser_option option, __u32 value)
{
	must(ucm_set_option(id, HAWSER_LEVEL_SET, option, &value, sizeof(value)));
}

static __u32 get(struct ucm_id id, enum hawser_option option)
{
	__u32 value;

	must(ucm_set_option(id, HAWSER_LEVEL_GET, option, &value, sizeof(value)));
	return value;
}

static struct ucm_id open_id(bool kernel)
{
	int fd = must(kernel ? open("/dev/hawser_puppet", O_RDWR) : ucm_open());
	struct ucm_id id;

	must(ucm_create(fd, RDMA_PS_TCP, UCM_QPT_RC, 1, &id));
	return id;
}

/* The puppet's event is the longer, and starts with the other. */
static bool take(int fd, struct puppet_event *event, int timeout_ms)
{
	return !ucm_get_event(fd, &event->resp, timeout_ms);
}

static struct ucm_id join(bool kernel, __u32 backlog)
{
	struct ucm_id id = open_id(kernel);

	set(id, HAWSER_OPT_REUSEPORT, 1);
	set(id, HAWSER_OPT_BACKLOG, backlog);
	must(ucm_bind(id, &server_addr[kernel]));
	must(ucm_listen(id, 16));
	joined++;
	return id;
}

/* An answer fails if the client has gone meanwhile. */
static bool serve(int fd, int timeout_ms, bool kernel)
{
	struct rdma_ucm_conn_param param = { .qp_num = qp_numbers++ };
	struct ucm_id id = { .fd = fd };
	struct puppet_event event;

	if (!take(fd, &event, timeout_ms))
		return false;
	id.handle = event.resp.id;
	if (event.resp.event == UCM_CONNECT_REQUEST) {
		if (pick(4) ? !ucm_accept(id, 1, &param, NULL) : !ucm_reject(id, "no", 2, 35))
			return true;
	} else if (event.resp.event == UCM_ESTABLISHED && pick(2)) {
		return true;
	}
	if (!kernel)
		ucm_destroy(id, NULL);
	return true;
}

static void *anchor(void *id)
{
	struct ucm_id listener = *(struct ucm_id *)id;

	while (serve(listener.fd, 50, false) || !members_stop)
		;
	return NULL;
}

static void *passing_member(void *arg)
{
	for (seed = (uintptr_t)arg; !clients_stop;) {
		bool kernel = !pick(3);
		struct ucm_id id = join(kernel, 1 + pick(2));
		struct pollfd file = { .fd = id.fd, .events = POLLIN };

		/* The puppet has room for only a few requests. */
		for (int steps = pick(3); steps--;) {
			serve(id.fd, 300, kernel);
			set(id, HAWSER_OPT_BACKLOG, pick(3));
		}
		if (poll(&file, 1, pick(600)) > 0 && !kernel && get(id, HAWSER_OPT_PENDING))
			left_unread++;
		if (kernel || pick(2))
			must(ucm_destroy(id, NULL));
		/* A kernel member has been given its requests, and must answer them. */
		while (kernel && serve(id.fd, 0, true))
			;
		close(id.fd);
	}
	return NULL;
}

static struct ucm_id eager_client(bool kernel)
{
	struct ucm_id id = open_id(kernel);

	set(id, HAWSER_OPT_RESPONSE_TIMEOUT_MS, 32 << pick(3));
	set(id, HAWSER_OPT_PACKET_LIFETIME, 8);
	return id;
}

static void judge(const struct rdma_ucm_event_resp *event)
{
	int status = event->status;

	if (event->event == UCM_ESTABLISHED || event->event == UCM_CONNECT_RESPONSE) {
		established++;
	} else if (status == -ETIMEDOUT) {
		expired++;
	} else if (event->event != UCM_REJECTED) {
		/* A server may close between its reply and our confirmation. */
		odd_outcomes += event->event != UCM_CONNECT_ERROR;
	} else if (status == 8) {
		refused++;
	}
}

static void *program(void *arg)
{
	for (seed = (uintptr_t)arg; !clients_stop;) {
		struct rdma_ucm_conn_param param = { .qp_num = qp_numbers++ };
		struct ucm_id id = eager_client(false);
		struct puppet_event event;

		must(ucm_resolve_addr(id, NULL, &server_addr[!pick(3)], PATIENCE_MS));
		must(next_event(id.fd, PATIENCE_MS));
		must(ucm_resolve_route(id, PATIENCE_MS));
		must(next_event(id.fd, PATIENCE_MS));
		must(ucm_connect(id, &param, NULL));
		if (take(id.fd, &event, pick(3) ? 2000 : pick(20))) {
			judge(&event.resp);
			if (event.resp.event == UCM_CONNECT_RESPONSE && pick(4))
				ucm_accept(id, 1, NULL, NULL);
		}
		close(id.fd);
	}
	return NULL;
}

static void *dialler(void *arg)
{
	for (seed = (uintptr_t)arg; !clients_stop;) {
		struct ucm_id id = eager_client(true);
		struct puppet_dial dial = {
			.target = { .id = id.handle, .dst_addr = server_addr[!pick(3)].storage,
				    .timeout_ms = 1 + pick(1 << pick(11)) },
			.prepare_ms = pick(4) ? 0 : pick(20),
		};
		struct puppet_event event;

		must(ucm_command(id.fd, PUPPET_DIAL, &dial, sizeof(dial), 0));
		if (!pick(4)) {
			usleep(pick(dial.target.timeout_ms) * 1000);
		} else if (take(id.fd, &event, PATIENCE_MS)) {
			bool connected = event.resp.event == UCM_ESTABLISHED;

			judge(&event.resp);
			dialled++;
			if (take(id.fd, &event, pick(40)) &&
			    (!connected || event.resp.event == UCM_UNREACHABLE))
				second_outcomes++;
		} else {
			errx(1, "hawser_connect() had no outcome");
		}
		close(id.fd);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	void *(*const roles[])(void *) = {
		passing_member, passing_member, passing_member, program, program, dialler, dialler,
	};
	pthread_t threads[ARRAY_SIZE(roles)], anchor_thread;
	struct ucm_id listener;
	time_t start;
	int dials;

	if (argc != 4)
		errx(2, "usage: option_stress ADDRESS DIALS SEED");
	server_addr[0] = ucm_ip(argv[1], PORT);
	server_addr[1] = ucm_ip(argv[1], PORT + 1);
	dials = atoi(argv[2]);

	join(true, 0);
	listener = join(false, ANCHOR_BACKLOG);
	must(-pthread_create(&anchor_thread, NULL, anchor, &listener));
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		must(-pthread_create(&threads[i], NULL, roles[i], (void *)(atol(argv[3]) * 8 + i)));

	/* Go on, within reason, until each kind of thing has happened. */
	while (dialled < (left_unread && established && expired ? dials : 20 * dials))
		usleep(100000);
	clients_stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		pthread_join(threads[i], NULL);
	for (start = time(NULL); get(listener, HAWSER_OPT_PENDING) && time(NULL) - start < 60;)
		usleep(100000);
	expect("nothing is pending once the clients have gone", 0,
	       get(listener, HAWSER_OPT_PENDING));
	members_stop = true;
	pthread_join(anchor_thread, NULL);

	printf("# %d members, %d left with requests; %d dialled; %d connected, %d timed out\n",
	       joined, left_unread, dialled, established, expired);
	expect("requests moved, connected and timed out", 1, left_unread && established && expired);
	expect("the port always had a listener", 0, refused);
	expect("every outcome is a known one", 0, odd_outcomes);
	expect("hawser_connect() has one outcome", 0, second_outcomes);
	return 0;
}
