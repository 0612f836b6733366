/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef LOAD_H
#define LOAD_H

#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define BURST		64
#define BENCH_PORT	7000
#define HEALTHY_PORT	7002
#define OPERATIONS	2000
#define FOREVER_MS	3600000
/* ib_cm keeps a closed connection for 512 ms. */
#define TIMEWAIT_MS	600

/* On the interface that guest.sh sets up for rxe, and the one for siw. */
#define NETDEV		"net0"
#define OWN_ADDRESS	"10.77.0.1"
#define KNOWN_PEER	"10.77.0.200"
#define CHANGING_PEER	"10.77.0.201"
#define SILENT_PEERS	"10.78.1.1"
#define SILENT_HOSTS	"10.79.0.1"	/* behind KNOWN_PEER */
#define SIW_ADDRESS	"10.77.1.1"

/* What on_cable sets up. */
#define CABLE_NEAR	"near"
#define CABLE_FAR	"far"
#define CABLE_MAC	{ 2, 0, 0, 0, 0, 2 }
#define CABLE_ADDRESS	"10.80.0.1"
#define DEAF_HOSTS	"10.80.1.1"

#define must(condition) ((condition) ? (void)0 : err(1, "%s: %s", __func__, #condition))

/* Times in nanoseconds. */
struct series {
	int count;
	long long times[4096];
};

void series_add(struct series *series, long long time);
long long series_median(struct series *series);
long long series_worst(struct series *series);

long long meter_now(void);
void meter_time(const char *name, long load, long long time);
void meter_open(void);
void meter_close(const char *name, long load, int operations, int linger_ms);
void meter_close_now(const char *name, long load, int operations);
void meter_settle(int linger_ms);
void meter_value(const char *name, long load, double value);
long meter_read(const char *path);
long meter_kernel_bytes(void);

void in_kernel(const char *command, const char *address, int count, int extra);
void kernel_connections(const char *name, long load, int addresses);

void healthy_serve(const char *address);
void healthy_start_clock(void);
void healthy_probe(struct series *connects, struct series *disconnects);

struct sockaddr_in ip_address(const char *text, int offset, int port);
struct rdma_event_channel *channel_new(void);
struct rdma_cm_id *id_new(struct rdma_event_channel *channel);
struct rdma_cm_id *id_resolving(struct rdma_event_channel *channel, struct sockaddr_in peer);
struct rdma_cm_id *id_routed(struct rdma_event_channel *channel, struct sockaddr_in peer);
void id_connect(struct rdma_cm_id *id);
__u32 qp_num_new(void);
struct rdma_cm_id *channel_expect(struct rdma_event_channel *channel,
				  enum rdma_cm_event_type type);
void channel_must_be_quiet(struct rdma_event_channel *channel);

/* The loads. Each takes the words that follow its name. */
void load_floor(char **words);
void load_connect_ib_cm(char **words);
void load_connect_kernel(char **words);
void load_resolve_kernel(char **words);
void load_listen(char **words);
void load_sleepers(char **words);
void load_live(char **words);
void load_resolve_user(char **words);
void load_close(char **words);
void load_cancel(char **words);
void load_bind(char **words);
void load_connect_user(char **words);
void load_dead(char **words);
void load_tcp(char **words);
void load_group(char **words);
void load_holders(char **words);
void load_nvme(char **words);
void load_memory(char **words);
void load_keepalive(char **words);
void load_deaf(char **words);
void load_silent(char **words);
void load_silent_cost(char **words);
void load_storm(char **words);
void load_backlog(char **words);

#endif
