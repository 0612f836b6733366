/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* net.rdma_cm: the defaults of a namespace. */
#ifndef CMA_SYSCTL_H
#define CMA_SYSCTL_H

#define CMA_MAX_RESPONSE_TIMEOUT_MS 65536
#define CMA_MAX_RETRIES 15

struct net;

int cma_sysctl_init(void);
void cma_sysctl_exit(void);
unsigned int cma_sysctl_response_timeout_ms(const struct net *net);
unsigned int cma_sysctl_retries(const struct net *net);

#endif /* CMA_SYSCTL_H */
