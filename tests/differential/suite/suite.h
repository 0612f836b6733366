/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A case is a function that prints what a connection manager does; the
 * comparison of two transcripts judges it. A case is a series of scenes, each
 * with its own ids and port. A line reads "case | scene | what => result".
 */
#ifndef SUITE_H
#define SUITE_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdnoreturn.h>
#include <string.h>

#include "../../fixtures/client/ucm.h"
#include "../../fixtures/puppet/abi.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define END(array) ((&(array))[1])
#define __prints(string, first) __attribute((format(printf, string, first)))

/* The guest script gives these to the device's interface. */
#define OWN4		"192.0.2.1"
#define SECOND4		"192.0.2.2"
#define OWN6		"2001:db8::1"
#define OWN_LINK	"fe80::1%"	/* at() completes the scope */
/* On the same link, and nobody answers. */
#define SILENT4		"192.0.2.99"
/* On an interface that has no RDMA device. */
#define PLAIN_NETDEV	"plain0"
#define PLAIN4		"198.51.100.1"
/* Not ours, and without a route. */
#define FOREIGN4	"203.0.113.1"
#define FOREIGN6	"2001:db8:ffff::1"
/* For at(): AF_IB's wildcard, its loopback, and the port's own GID. */
#define IB_ANY		"ib-any"
#define IB_LOOPBACK	"ib-loopback"
#define IB_OWN		"ib-own"

/* Far above anything that a working manager needs, even under load. */
#define PATIENCE_MS 30000

#define NOT_TRIED "not tried on stock"

enum transport { ROCE = 1, IWARP = 2, IB = 4, IB_CM = ROCE | IB, ALL = IB_CM | IWARP };

extern struct bench {
	enum transport transport;
	const char *device;
	const char *netdev;
	bool stock;	/* only for leaving out what makes stock hang, crash or warn */
} bench;

/* main.c */
void register_case(const char *name, enum transport transports, void (*run)(void));
unsigned int fresh_port(void);
__u32 fresh_qp_number(void);
__prints(1, 2) void shell(const char *format, ...);
int write_file(const char *path, const char *value);

#define CASE(name, transports)						\
	static void case_##name(void);					\
	static __attribute__((constructor)) void register_##name(void)	\
	{								\
		register_case(#name, transports, case_##name);		\
	}								\
	static void case_##name(void)

/* transcript.c */
extern const char *case_name;
extern unsigned int scene_port;
__prints(1, 2) void scene(const char *format, ...);
__prints(2, 3) void say(const char *what, const char *format, ...);
/* Prints "ok" or the errno's name; true if @ret is 0. */
bool said(const char *what, int ret);
/* The case cannot go on, which fails the comparison even if both managers agree. */
__prints(1, 2) noreturn void broken(const char *format, ...);
/* The result lasts for the next few dozen calls. */
__prints(1, 2) const char *text(const char *format, ...);
const char *errno_name(int ret);

/* Steps of a set-up print nothing, and must succeed. */
extern int setting_up;
#define SET_UP(...) do { setting_up++; __VA_ARGS__; setting_up--; } while (0)

/* end.c: an id, with what the suite knows about it. */
#define INBOX_SIZE 16

struct end {
	const char *name;
	struct ucm_id id;
	bool in_kernel;			/* held by the puppet */
	bool datagram;
	bool passive;			/* a listener, or the id of a request */
	bool gone;
	__u64 uid;
	__u32 qp_number;
	unsigned int events_read;
	struct puppet_event event;	/* the last one taken */
	struct end *request;		/* the id that this event brought, if any */
	struct puppet_event inbox[INBOX_SIZE];
	unsigned int inbox_len;
};

enum consumer { USER, KERNEL };

int scene_file(enum consumer consumer);
void close_scene_file(int fd);
void end_scene(void);
struct end *end_in(int fd, const char *name, __u16 ps, __u8 qp_type);
struct end *end_of(enum consumer consumer, const char *name, __u16 ps);
struct end *user_end(const char *name);
struct end *kernel_end(const char *name);
__u32 qp_number(struct end *end);
void return_qps(void);
const char *qp_owner(__u32 number);
bool take_event(struct end *end, int timeout_ms);
int puppet(struct end *end, enum puppet_command command, int arg, void *response);
void react(struct end *end, enum ucm_event_type event, enum puppet_reaction reaction, int arg);

/* steps.c: each prints its calls and events, and is true if all went well. */
union ucm_addr at(const char *host, unsigned int port);
struct rdma_ucm_conn_param param_of(struct end *end, unsigned int data_len);
int set_int(struct end *end, int option, int value);
int set_byte(struct end *end, int option, __u8 value);
int bind_to(struct end *end, const char *host, unsigned int port);
int resolve_to(struct end *end, const char *src, const char *dst);
int connect_with(struct end *end, unsigned int data_len);
int accept_with(struct end *end, unsigned int data_len);
int reject_with(struct end *end, unsigned int data_len, __u8 reason);
unsigned int port_of(struct end *end);
bool did(struct end *end, const char *call, int ret);
bool await(struct end *end, enum ucm_event_type type);
void await_any(struct end *end);
void settle(void);
void drain(struct end *end);
void await_readable(int fd);
struct end *first_to_hear(struct end *listener, struct end *client);
void destroy(struct end *end);
bool listen_on(struct end *end, const char *host);
bool route_to(struct end *end, const char *src, const char *dst);
struct end *request_at(struct end *listener);
bool finish_connecting(struct end *client, struct end *server);

struct pair {
	struct end *listener, *client, *server;
};

/* Set-ups at OWN4, each going one step further than the one before. */
struct pair routed_pair(enum consumer client, enum consumer server, __u16 ps);
struct pair requested_pair(enum consumer client, enum consumer server, __u16 ps);
struct pair connected_pair(enum consumer client, enum consumer server);

/* show.c: values that differ from run to run are printed as what they stand for. */
const char *addr_text(const void *sockaddr);
const char *event_text(const struct end *end);
void show_addresses(struct end *end);
void show_route(struct end *end);
void show_gids(struct end *end);
void show_paths(struct end *end);
void show_qp_attr(struct end *end, enum ucm_qp_state state);
void show_kernel_qp(struct end *end);
void show_kernel_id(struct end *end);

#endif
