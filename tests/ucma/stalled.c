// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ucma_stalled ADDRESS DEVICE: deletes the device while commands on its ids are
 * stuck in page faults that nobody serves.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"

#define PAGE 4096
#define GROUP "239.1.1.1"

struct stall {
	const char *name;
	int (*command)(struct stall *stall);
	int result_wanted;
	struct ucm_id id;
	struct ucm_id group;
	void *page;
	int result;
	pthread_t thread;
};

static int query(struct stall *stall)
{
	return ucm_query_route(stall->id, stall->page);
}

static int set_option(struct stall *stall)
{
	return ucm_set_option(stall->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, stall->page, 1);
}

static int get_event(struct stall *stall)
{
	return ucm_get_event(stall->id.fd, stall->page, PATIENCE_MS);
}

static int destroy(struct stall *stall)
{
	return ucm_destroy(stall->id, stall->page);
}

static int migrate(struct stall *stall)
{
	return ucm_migrate(&stall->id, must(ucm_open()), stall->page);
}

static int leave(struct stall *stall)
{
	return ucm_leave(stall->group, stall->page);
}

static int join(struct stall *stall)
{
	struct rdma_ucm_join_ip_mcast args = {
		.response = (uintptr_t)stall->page, .id = stall->id.handle,
		.addr = ucm_ip("239.1.1.2", 0).in6,
	};

	return ucm_command(stall->id.fd, RDMA_USER_CM_CMD_JOIN_IP_MCAST, &args, sizeof(args), 4);
}

static void *run(void *arg)
{
	struct stall *stall = arg;

	stall->result = stall->command(stall);
	return NULL;
}

/* Returns once the command is in its fault. */
static void start(struct stall *stall, int faults, const char *address)
{
	struct uffdio_register watch = { .mode = UFFDIO_REGISTER_MODE_MISSING, .range.len = PAGE };
	union ucm_addr group = ucm_ip(GROUP, 0);
	struct uffd_msg fault;

	stall->id = bound_id(must(ucm_open()), RDMA_PS_UDP, address, 0);
	must(ucm_join(stall->id, &group, 0, 1, &stall->group));
	stall->page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	watch.range.start = (uintptr_t)stall->page;
	must(ioctl(faults, UFFDIO_REGISTER, &watch));
	must(-pthread_create(&stall->thread, NULL, run, stall));
	must(read(faults, &fault, sizeof(fault)));
}

int main(int argc, char **argv)
{
	static struct stall stalls[] = {
		{ .name = "a stalled query ends", .command = query },
		{ .name = "a stalled get event ends", .command = get_event },
		{ .name = "a stalled destroy ends", .command = destroy },
		{ .name = "a stalled migrate ends", .command = migrate },
		{ .name = "a stalled leave ends", .command = leave },
		{ .name = "a stalled join fails", .command = join, .result_wanted = -ENXIO },
		{ .name = "a stalled set fails", .command = set_option, .result_wanted = -ENXIO },
	};
	int faults = must(syscall(SYS_userfaultfd, O_CLOEXEC));
	struct uffdio_api api = { .api = UFFD_API };
	struct stall *stall;

	if (argc != 3)
		errx(2, "usage: ucma_stalled ADDRESS DEVICE");
	must(ioctl(faults, UFFDIO_API, &api));
	for (stall = stalls; stall < stalls + ARRAY_SIZE(stalls); stall++)
		start(stall, faults, argv[1]);

	expect("the device goes while commands are stalled", 0, delete_device(argv[2]));

	close(faults);
	for (stall = stalls; stall < stalls + ARRAY_SIZE(stalls); stall++) {
		pthread_join(stall->thread, NULL);
		expect(stall->name, stall->result_wanted, stall->result);
	}
	expect("the id is of no more use", -ENXIO, ucm_disconnect(stalls[0].id));
	expect("but can be destroyed", 0, ucm_destroy(stalls[0].id, NULL));
	return 0;
}
