// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Has one message echoed by group_server or by the kernel's echo_server, with
 * chosen ports and timeouts, and prints the values in force:
 *
 *	steered_client 192.0.2.1 7471 source-port=700 wire-port=50000 retries=3
 *
 * Without Hawser it says what it could not set, and connects all the same.
 */
#include "sample.h"

static const struct setting {
	const char *name;
	enum hawser_option option;
} settings[] = {
	{ "tos", HAWSER_OPT_TOS },
	{ "source-port", HAWSER_OPT_SOURCE_PORT },
	{ "wire-port", HAWSER_OPT_WIRE_PORT },
	{ "service-level", HAWSER_OPT_SERVICE_LEVEL },
	{ "timeout-ms", HAWSER_OPT_RESPONSE_TIMEOUT_MS },
	{ "retries", HAWSER_OPT_RETRIES },
	{ "mtu", HAWSER_OPT_MTU },
	{ NULL }
};

static void set(struct rdma_cm_id *id, const char *word)
{
	const struct setting *setting = settings;
	unsigned int value;
	char name[16], rest;

	if (sscanf(word, "%15[^=]=%u%c", name, &value, &rest) != 2)
		errx(2, "%s is not NAME=NUMBER", word);
	while (setting->name && strcmp(setting->name, name))
		setting++;
	if (!setting->name)
		errx(2, "there is no setting %s", name);

	if (!hawser_set_option(id, setting->option, value))
		return;
	if (errno != ENOSYS)
		err(1, "%s", word);
	printf("%s needs Hawser\n", name);
}

/* An errno can have many causes, and the id's reason tells them apart. */
static void fail(struct rdma_cm_id *id, const char *step)
{
	int error = errno;
	__u32 reason;

	if (hawser_get_option(id, HAWSER_OPT_REASON, &reason))
		errx(1, "%s: %s", step, strerror(error));
	errx(1, "%s: %s (%s)", step, strerror(error), hawser_reason_name(reason));
}

static void show(struct rdma_cm_id *id)
{
	struct ibv_path_data path;
	__u32 value;

	/* What the transport lacks gives EOPNOTSUPP. */
	for (const struct setting *setting = settings; setting->name; setting++)
		if (!hawser_get_option(id, setting->option, &value))
			printf("%s=%u\n", setting->name, value);
	if (!hawser_query_path(id, &path))
		printf("flow-label=%u\n", ntohl(path.path.flowlabel_hoplimit) >> 8 & 0xfffff);
}

int main(int argc, char **argv)
{
	struct addrinfo *server;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	char *in, *out;

	if (argc < 3)
		errx(2, "usage: steered_client ADDRESS PORT [NAME=NUMBER...]");
	server = parse_address(argv[1], argv[2]);

	/* Without an event channel, each call waits for its event. */
	must(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	printf("api=%d\n", hawser_api(id));
	for (int i = 3; i < argc; i++)
		set(id, argv[i]);

	/* The device is known before any packet is sent, unless the address is loopback. */
	if (hawser_bind_toward(id, server->ai_addr))
		fail(id, "finding a device");
	if (id->verbs)
		printf("device=%s\n", ibv_get_device_name(id->verbs->device));

	if (rdma_resolve_addr(id, NULL, server->ai_addr, TIMEOUT_MS))
		fail(id, "resolving the address");
	mr = create_qp(id);
	must(rdma_resolve_route(id, TIMEOUT_MS));
	if (rdma_connect(id, NULL))
		fail(id, "connecting");
	show(id);

	in = mr->addr;
	out = memset(in + MESSAGE_SIZE, 'h', MESSAGE_SIZE);
	send_message(id, mr, out);
	receive_message(id);
	if (memcmp(in, out, MESSAGE_SIZE))
		errx(1, "the echo differs");
	puts("echoed");
	return 0;
}
