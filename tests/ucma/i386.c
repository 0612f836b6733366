// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A 32-bit program's view of the device. It exits with the number of the step that failed. */
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/in.h>
#include <rdma/rdma_user_cm.h>

#define AF_INET 2
#define UID 0x1122334455667788ULL

#define SEND(name, body, reply) send(RDMA_USER_CM_CMD_##name, sizeof(body), sizeof(reply))

static struct {
	struct rdma_ucm_cmd_hdr header;
	union {
		struct rdma_ucm_create_id create;
		struct rdma_ucm_resolve_ip resolve;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_query query;
		struct rdma_ucm_destroy_id destroy;
	};
} message;

static long fd;

static long system_call(long number, long first, long second, long third)
{
	asm volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
	return number;
}

static void step(int passed)
{
	static int number;

	number++;
	if (!passed)
		system_call(__NR_exit, number, 0, 0);
}

static void send(__u32 command, __u16 in, __u16 out)
{
	long len = sizeof(message.header) + in;

	message.header = (struct rdma_ucm_cmd_hdr){ command, in, out };
	step(system_call(__NR_write, fd, (long)&message, len) == len);
}

void run(void)
{
	/* 10.77.0.1, port 0x1234 */
	static const struct sockaddr_in peer = { AF_INET, 0x3412, { 0x01004d0a } };
	static struct rdma_ucm_query_addr_resp addresses;
	static struct rdma_ucm_event_resp event;
	static __u32 id, count;

	fd = system_call(__NR_open, (long)"/dev/infiniband/rdma_cm", O_RDWR, 0);
	step(fd >= 0);

	message.create = (struct rdma_ucm_create_id){
		.uid = UID, .response = (unsigned long)&id, .ps = RDMA_PS_TCP,
	};
	SEND(CREATE_ID, message.create, id);

	message.resolve = (struct rdma_ucm_resolve_ip){ .id = id, .timeout_ms = 60000 };
	__builtin_memcpy(&message.resolve.dst_addr, &peer, sizeof(peer));
	SEND(RESOLVE_IP, message.resolve, char[0]);

	message.get_event.response = (unsigned long)&event;
	SEND(GET_EVENT, message.get_event, event);
	step(event.uid == UID && event.id == id && !event.event && !event.status);

	message.query = (struct rdma_ucm_query){ .response = (unsigned long)&addresses, .id = id };
	SEND(QUERY, message.query, addresses);
	step(addresses.node_guid && addresses.port_num == 1 && addresses.dst_size == sizeof(peer));
	step(addresses.dst_addr.ss_family == AF_INET && addresses.dst_addr.__data[0] == 0x12);

	message.destroy = (struct rdma_ucm_destroy_id){
		.response = (unsigned long)&count, .id = id,
	};
	SEND(DESTROY_ID, message.destroy, count);
	step(count == 1);
	system_call(__NR_exit, 0, 0, 0);
}
