/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef LOAD_H
#define LOAD_H

#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define BURST		64
#define BENCH_PORT	7000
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
#define SIW_ADDRESS	"10.77.1.1"

#define must(condition) ((condition) ? (void)0 : err(1, "%s: %s", __func__, #condition))

void meter_open(void);
void meter_close(const char *name, long load, int operations, int linger_ms);
void meter_settle(int linger_ms);
void meter_value(const char *name, long load, double value);
long meter_kernel_bytes(void);

void in_kernel(const char *command, const char *address, int count, int extra);

struct sockaddr_in ip_address(const char *text, int offset, int port);
struct rdma_event_channel *channel_new(void);
struct rdma_cm_id *id_new(struct rdma_event_channel *channel);
struct rdma_cm_id *id_resolving(struct rdma_event_channel *channel, struct sockaddr_in peer);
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

#endif
