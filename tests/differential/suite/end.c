// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The files and ids of the current scene. Events are sorted into one inbox for
 * each id, because the order between different ids is not defined.
 */
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <unistd.h>

#include "suite.h"

#define FIRST_UID 0x1122334400000001ULL

static struct end ends[96];
static unsigned int end_count;

static struct file {
	int fd;
	enum consumer consumer;
	bool lends_qps;
} files[128];
static unsigned int file_count;

int scene_file(enum consumer consumer)
{
	int fd = consumer == USER ? ucm_open() : open("/dev/hawser_puppet", O_RDWR | O_CLOEXEC);

	if (fd < 0 || file_count == COUNT(files))
		broken("cannot open a file: %m");
	files[file_count++] = (struct file) { .fd = fd, .consumer = consumer };
	return fd;
}

static struct file *find_file(int fd)
{
	for (unsigned int i = 0; i < file_count; i++)
		if (files[i].fd == fd)
			return &files[i];
	return NULL;
}

void close_scene_file(int fd)
{
	struct file *file = find_file(fd);

	if (fd < 0 || !file)
		return;
	close(fd);
	file->fd = -1;
	for (unsigned int i = 0; i < end_count; i++)
		ends[i].gone |= ends[i].id.fd == fd;
}

void end_scene(void)
{
	/* On iWARP stock does not let a connecting id go until its request is answered. */
	for (unsigned int i = 0; i < end_count; i++)
		if (ends[i].passive)
			close_scene_file(ends[i].id.fd);
	/* A QP cannot go while an id refers to it. */
	for (unsigned int i = 0; i < file_count; i++)
		if (!files[i].lends_qps)
			close_scene_file(files[i].fd);
	return_qps();
	end_count = 0;
	file_count = 0;
}

static struct end *add_end(const char *name, int fd)
{
	struct end *end = &ends[end_count];

	if (end_count == COUNT(ends))
		broken("too many ids in one scene");
	memset(end, 0, offsetof(struct end, inbox));
	end->inbox_len = 0;
	end->name = name;
	end->uid = FIRST_UID + end_count++;
	end->id.fd = fd;
	end->in_kernel = find_file(fd)->consumer == KERNEL;
	return end;
}

struct end *end_in(int fd, const char *name, __u16 ps, __u8 qp_type)
{
	struct end *end = add_end(name, fd);

	end->datagram = qp_type == UCM_QPT_UD;
	SET_UP(did(end, "create", ucm_create(fd, ps, qp_type, end->uid, &end->id)));
	return end;
}

struct end *end_of(enum consumer consumer, const char *name, __u16 ps)
{
	bool datagram = ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB;

	return end_in(scene_file(consumer), name, ps, datagram ? UCM_QPT_UD : UCM_QPT_RC);
}

struct end *user_end(const char *name)
{
	return end_of(USER, name, RDMA_PS_TCP);
}

struct end *kernel_end(const char *name)
{
	return end_of(KERNEL, name, RDMA_PS_TCP);
}

static int call_puppet(struct ucm_id id, enum puppet_command command, struct puppet_call call)
{
	call.id = id.handle;
	return ucm_command(id.fd, command, &call, sizeof(call), 0);
}

int puppet(struct end *end, enum puppet_command command, int arg, void *response)
{
	struct puppet_call call = { .response = (uintptr_t)response, .arg = { arg } };

	return call_puppet(end->id, command, call);
}

void react(struct end *end, enum ucm_event_type event, enum puppet_reaction reaction, int arg)
{
	struct puppet_call call = { .arg = { event, reaction, arg } };

	SET_UP(did(end, "react", call_puppet(end->id, PUPPET_REACT, call)));
}

static __u32 borrow_qp(void)
{
	struct ucm_id lender = { .fd = scene_file(KERNEL) };
	__u32 number = 0;
	struct puppet_call call = {
		.response = (uintptr_t)&number, .arg = { if_nametoindex(bench.netdev) },
	};

	find_file(lender.fd)->lends_qps = true;
	SET_UP(said("borrowing a QP", call_puppet(lender, PUPPET_LEND_QP, call)));
	return number;
}

void return_qps(void)
{
	for (unsigned int i = 0; i < file_count; i++)
		if (files[i].lends_qps)
			close_scene_file(files[i].fd);
}

static bool has_own_qp(struct end *end)
{
	return end->in_kernel && !end->gone && !puppet(end, PUPPET_QP_NUMBER, 0, &end->qp_number);
}

__u32 qp_number(struct end *end)
{
	if (!has_own_qp(end) && !end->qp_number)
		end->qp_number = bench.transport == IWARP ? borrow_qp() : fresh_qp_number();
	return end->qp_number;
}

const char *qp_owner(__u32 number)
{
	for (unsigned int i = 0; number && i < end_count; i++)
		if (ends[i].qp_number == number ||
		    (has_own_qp(&ends[i]) && ends[i].qp_number == number))
			return ends[i].name;
	return text("%#x", number);
}

static struct end *find_end(int fd, __u32 handle)
{
	for (unsigned int i = end_count; i--;)
		if (!ends[i].gone && ends[i].id.fd == fd && ends[i].id.handle == handle)
			return &ends[i];
	return NULL;
}

/* A multicast event has the group's handle; the suite gives a group its id's uid. */
static struct end *addressee(int fd, const struct rdma_ucm_event_resp *event)
{
	if (event->event != UCM_CONNECT_REQUEST && event->event != UCM_MULTICAST_JOIN &&
	    event->event != UCM_MULTICAST_ERROR)
		return find_end(fd, event->id);
	return event->uid - FIRST_UID < end_count ? &ends[event->uid - FIRST_UID] : NULL;
}

static bool read_event(int fd, int timeout_ms)
{
	struct pollfd file = { .fd = fd, .events = POLLIN };
	struct puppet_event event = {};
	struct rdma_ucm_get_event cmd = { .response = (uintptr_t)&event };
	struct end *end, *request;

	if (poll(&file, 1, timeout_ms) <= 0)
		return false;
	SET_UP(said("reading an event", ucm_command(fd, RDMA_USER_CM_CMD_GET_EVENT, &cmd,
						    sizeof(cmd), sizeof(event.resp))));
	end = addressee(fd, &event.resp);
	if (!end || end->inbox_len == INBOX_SIZE)
		broken("stray %s", ucm_event_name(event.resp.event));
	end->inbox[end->inbox_len++] = event;
	end->events_read++;

	if (event.resp.event == UCM_CONNECT_REQUEST) {
		request = add_end("server", fd);
		request->id.handle = event.resp.id;
		request->datagram = end->datagram;
		request->passive = true;
		/* The puppet does not wait for an accept before it reports events. */
		if (request->in_kernel)
			request->uid = end->uid;
	}
	return true;
}

bool take_event(struct end *end, int timeout_ms)
{
	while (!end->inbox_len)
		if (!read_event(end->id.fd, timeout_ms))
			return false;
	end->event = end->inbox[0];
	memmove(end->inbox, end->inbox + 1, --end->inbox_len * sizeof(*end->inbox));
	end->request = NULL;
	if (end->event.resp.event == UCM_CONNECT_REQUEST)
		end->request = find_end(end->id.fd, end->event.resp.id);
	return true;
}
