/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Hawser's extensions for programs that use librdmacm, which needs no change.
 *
 * As in librdmacm, a function returns 0, or -1 with errno set. ENOSYS means
 * that the kernel's connection manager is not Hawser.
 */
#ifndef RDMA_CMA_HAWSER_H
#define RDMA_CMA_HAWSER_H

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <rdma/hawser_option.h>
#include <rdma/hawser_reason.h>
#include <rdma/rdma_cma.h>

/* Reads the value in force. */
static inline int hawser_get_option(struct rdma_cm_id *id, enum hawser_option option,
				    __u32 *value)
{
	return rdma_set_option(id, HAWSER_LEVEL_GET, option, value, sizeof(*value));
}

/* Returns the kernel's HAWSER_API, 0 if it is not Hawser, or -1. Any id will do. */
static inline int hawser_api(struct rdma_cm_id *id)
{
	__u32 version = 0;

	if (hawser_get_option(id, HAWSER_OPT_API, &version))
		return errno == ENOSYS ? 0 : -1;
	return (int)version;
}

#define HAWSER_REASON_ROW(id, name) { HAWSER_REASON_##id, name },

/*
 * Names a value of HAWSER_OPT_REASON as hawser(8) does, as in "no-route". One that is
 * newer than this header is "unknown". The string is static.
 */
static inline const char *hawser_reason_name(__u32 reason)
{
	static const struct {
		__u32 reason;
		const char *name;
	} rows[] = { HAWSER_REASONS(HAWSER_REASON_ROW) };

	return reason < HAWSER_NR_REASONS ? rows[reason].name : "unknown";
}

/* Also without Hawser, this sets TOS, REUSEADDR, AFONLY and ACK_TIMEOUT. */
static inline int hawser_set_option(struct rdma_cm_id *id, enum hawser_option option,
				    __u32 value)
{
	__u8 byte = (__u8)value;
	void *where = &value;
	__u32 max = 1;
	int name;

	if (!rdma_set_option(id, HAWSER_LEVEL_SET, option, &value, sizeof(value)))
		return 0;
	if (errno != ENOSYS)
		return -1;

	if (option == HAWSER_OPT_REUSEADDR) {
		name = RDMA_OPTION_ID_REUSEADDR;
	} else if (option == HAWSER_OPT_AFONLY) {
		name = RDMA_OPTION_ID_AFONLY;
	} else if (option == HAWSER_OPT_TOS) {
		name = RDMA_OPTION_ID_TOS;
		where = &byte;
		max = UINT8_MAX;
	} else if (option == HAWSER_OPT_ACK_TIMEOUT) {
		name = RDMA_OPTION_ID_ACK_TIMEOUT;
		where = &byte;
		max = 31;
	} else {
		return -1;
	}
	if (value > max) {
		errno = EINVAL;
		return -1;
	}
	return rdma_set_option(id, RDMA_OPTION_ID, name, where,
			       where == &byte ? sizeof(byte) : sizeof(value));
}

/* Reads the primary path, with what options have changed since it was resolved. */
static inline int hawser_query_path(struct rdma_cm_id *id, struct ibv_path_data *path)
{
	memset(path, 0, sizeof(*path));
	return rdma_set_option(id, HAWSER_LEVEL_QUERY, HAWSER_QUERY_PATH, path, sizeof(*path));
}

static inline socklen_t hawser_address_size(const struct sockaddr *addr)
{
	if (addr->sa_family == AF_INET)
		return sizeof(struct sockaddr_in);
	if (addr->sa_family == AF_INET6)
		return sizeof(struct sockaddr_in6);
	return sizeof(addr->sa_family);
}

/* Asks how an unbound id would reach @dst. The id does not change. */
static inline int hawser_query_source(struct rdma_cm_id *id, const struct sockaddr *dst,
				      struct hawser_source *source)
{
	memset(source, 0, sizeof(*source));
	memcpy(&source->dst, dst, hawser_address_size(dst));
	return rdma_set_option(id, HAWSER_LEVEL_QUERY, HAWSER_QUERY_SOURCE, source,
			       sizeof(*source));
}

/* Connecting a UDP socket looks the route up, and sends nothing. */
static inline int hawser_source_by_socket(const struct sockaddr *dst, struct sockaddr *src,
					  socklen_t size)
{
	int fd = socket(dst->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int failed, error;

	if (fd < 0)
		return -1;
	failed = connect(fd, dst, hawser_address_size(dst)) || getsockname(fd, src, &size);
	error = errno;
	close(fd);
	errno = error;
	/* The port is in the same place in both families. */
	((struct sockaddr_in *)(void *)src)->sin_port = 0;
	return failed ? -1 : 0;
}

/*
 * Binds an unbound id to the source that @dst implies, so that id->verbs is set
 * before any event; rdma_resolve_addr() comes next. Works without Hawser too.
 */
static inline int hawser_bind_toward(struct rdma_cm_id *id, const struct sockaddr *dst)
{
	struct hawser_source source;
	struct sockaddr *src = (struct sockaddr *)&source.src;

	if (hawser_query_source(id, dst, &source) &&
	    (errno != ENOSYS || hawser_source_by_socket(dst, src, sizeof(source.src))))
		return -1;
	return rdma_bind_addr(id, src);
}

#endif /* RDMA_CMA_HAWSER_H */
