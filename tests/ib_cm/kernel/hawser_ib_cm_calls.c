// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls of ib_cm that only IPoIB and SRP make, and rdma_cm never does. Loading
 * runs the cases between two ids on the first RDMA port of the named device, and
 * logs a line for each. The last case leaves its ids to outlive the device.
 */
#define pr_fmt(format) "ib_cm_calls: " format

#include <linux/kfifo.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_cm.h>

#define SERVICE_ID	cpu_to_be64(0x4858)
#define PATIENCE	(120 * HZ)
#define ALTERNATE_SL	5

static char *device_name;
module_param_named(device, device_name, charp, 0);

/* An event, and the first byte of its private data. */
struct report {
	u8 type;
	u8 data;
};

/* A handler returns @result, and the id is then ib_cm's to destroy. */
struct side {
	struct ib_cm_id *id;
	DECLARE_KFIFO(reports, struct report, 16);
	int result;
};

static DECLARE_WAIT_QUEUE_HEAD(reported);
static struct ib_device *device;
static struct ib_cm_id *listener;
static struct side client, server;
static struct sa_path_rec primary, alternate;
static u32 qp_numbers = 0x300000;
static bool failed;

static bool check(bool holds, int line)
{
	if (!holds)
		pr_info("# line %d does not hold\n", line);
	failed |= !holds;
	return holds;
}

#define CHECK(condition) check(condition, __LINE__)

static int handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct side *side = id->context ?: &server;
	const u8 *data = event->private_data;
	struct report report = { event->event, data ? *data : 0 };
	int result = xchg(&side->result, 0);

	side->id = result ? NULL : id;
	kfifo_put(&side->reports, report);
	wake_up(&reported);
	return result;
}

static bool gets(struct side *side, enum ib_cm_event_type type, u8 data)
{
	struct report report = {};

	if (wait_event_idle_timeout(reported, kfifo_get(&side->reports, &report), PATIENCE) &&
	    report.type == type && report.data == data)
		return true;
	pr_info("# wanted event %u/%u, got %u/%u\n", type, data, report.type, report.data);
	return false;
}

/* Repeats come after about a second, and timewait is over at once. */
static int request(struct sa_path_rec *other_path, const char *data)
{
	struct ib_cm_req_param param = {
		.primary_path = &primary,
		.alternate_path = other_path,
		.service_id = SERVICE_ID,
		.qp_num = ++qp_numbers,
		.qp_type = IB_QPT_RC,
		.starting_psn = qp_numbers,
		.private_data = data,
		.private_data_len = 1,
		.responder_resources = 2,
		.remote_cm_response_timeout = 18,
		.local_cm_response_timeout = 18,
		.max_cm_retries = 15,
	};

	return ib_send_cm_req(client.id, &param);
}

static bool establish(void)
{
	struct ib_cm_rep_param param = { .qp_num = ++qp_numbers, .starting_psn = 7 };

	return CHECK(!ib_send_cm_rep(server.id, &param)) &&
	       CHECK(gets(&client, IB_CM_REP_RECEIVED, 0)) &&
	       CHECK(!ib_send_cm_rtu(client.id, "r", 1)) &&
	       CHECK(gets(&server, IB_CM_RTU_RECEIVED, 'r'));
}

static bool offered(struct sa_path_rec *other_path)
{
	return CHECK(!request(other_path, "q")) && CHECK(gets(&server, IB_CM_REQ_RECEIVED, 'q'));
}

static void hang_up(void)
{
	CHECK(!ib_send_cm_dreq(client.id, "d", 1));
	CHECK(gets(&server, IB_CM_DREQ_RECEIVED, 'd'));
	CHECK(ib_send_cm_dreq(server.id, NULL, 0) == -EINVAL);
	CHECK(!ib_send_cm_drep(server.id, "p", 1));
	CHECK(gets(&client, IB_CM_DREP_RECEIVED, 'p'));
	CHECK(gets(&client, IB_CM_TIMEWAIT_EXIT, 0));
	CHECK(gets(&server, IB_CM_TIMEWAIT_EXIT, 0));
}

static void a_connection_carries_data_in_each_message_and_leaves_timewait(void)
{
	if (!offered(NULL))
		return;
	CHECK(server.id->remote_id == client.id->local_id);
	CHECK(ib_send_cm_rtu(client.id, NULL, 0) == -EINVAL);
	CHECK(request(NULL, "q") == -EINVAL);
	if (!establish())
		return;
	CHECK(ib_cm_notify(server.id, IB_EVENT_COMM_EST) == -EISCONN);
	CHECK(ib_cm_notify(server.id, IB_EVENT_PATH_MIG) == -EINVAL);
	hang_up();
}

static void an_id_can_ask_again_after_a_failed_call_and_after_a_reject(void)
{
	struct sa_path_rec good = primary;

	primary.sgid.raw[8] ^= 0x40;
	CHECK(request(NULL, "q") == -EINVAL);
	primary = good;

	server.result = -EPERM;
	if (offered(NULL) && CHECK(gets(&client, IB_CM_REJ_RECEIVED, 0)) && offered(NULL))
		establish();
}

static void a_request_that_finds_no_memory_comes_again(void)
{
	server.result = -ENOMEM;
	if (offered(NULL) && CHECK(gets(&server, IB_CM_REQ_RECEIVED, 'q')))
		establish();
}

static void a_handler_that_fails_rejects_the_reply(void)
{
	struct ib_cm_rep_param param = { .qp_num = ++qp_numbers };

	if (!offered(NULL))
		return;
	client.result = -ENOMEM;
	CHECK(!ib_send_cm_rep(server.id, &param));
	CHECK(gets(&client, IB_CM_REP_RECEIVED, 0));
	CHECK(gets(&server, IB_CM_REJ_RECEIVED, 0));
}

static void a_delayed_mra_answers_a_repeat(void)
{
	if (offered(NULL) && CHECK(!ib_prepare_cm_mra(server.id)) &&
	    CHECK(gets(&client, IB_CM_MRA_RECEIVED, 0)))
		establish();
}

static int other_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	return -EINVAL;
}

static void a_service_has_one_listener_which_its_handler_may_share(void)
{
	struct ib_cm_id *share = ib_cm_insert_listen(device, handler, SERVICE_ID);

	if (CHECK(share == listener))
		ib_destroy_cm_id(share);
	CHECK(ib_cm_insert_listen(device, other_handler, SERVICE_ID) == ERR_PTR(-EINVAL));
	CHECK(ib_cm_listen(client.id, SERVICE_ID) == -EBUSY);
	CHECK(ib_cm_listen(client.id, IB_CM_ASSIGN_SERVICE_ID | SERVICE_ID) == -EINVAL);
	if (!offered(NULL) || !CHECK(!ib_send_cm_rej(server.id, 1, NULL, 0, "j", 1)) ||
	    !CHECK(gets(&client, IB_CM_REJ_RECEIVED, 'j')))
		return;

	/* Both ids have had a life, which they forget. */
	CHECK(!ib_cm_listen(client.id, IB_CM_ASSIGN_SERVICE_ID));
	CHECK(!ib_cm_listen(server.id, IB_CM_ASSIGN_SERVICE_ID));
	CHECK(client.id->service_id != server.id->service_id);
}

/* The service levels of the primary and the alternate path, as 10 * one + the other. */
static int service_levels(struct side *side)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask;

	return ib_cm_init_qp_attr(side->id, &attr, &mask) ?:
	       10 * attr.ah_attr.sl + (mask & IB_QP_ALT_PATH ? attr.alt_ah_attr.sl : 0);
}

static void only_infiniband_migrates_to_an_alternate_path(void)
{
	if (sa_path_is_roce(&primary)) {
		CHECK(!request(&alternate, "q") && gets(&client, IB_CM_REJ_RECEIVED, 0));
		return;
	}
	if (!offered(&alternate) || !establish())
		return;
	CHECK(service_levels(&client) == ALTERNATE_SL && service_levels(&server) == ALTERNATE_SL);
	CHECK(!ib_cm_notify(client.id, IB_EVENT_PATH_MIG));
	CHECK(!ib_cm_notify(server.id, IB_EVENT_PATH_MIG));
	CHECK(service_levels(&client) == 10 * ALTERNATE_SL);
	CHECK(ib_cm_notify(client.id, IB_EVENT_PATH_MIG) == -EINVAL);
	hang_up();
}

/* Some drivers raise a QP's events from their interrupt handlers. */
static void calls_can_be_made_with_interrupts_off(void)
{
	struct ib_cm_rep_param param = { .qp_num = ++qp_numbers };
	unsigned long flags;

	if (!offered(NULL))
		return;
	local_irq_save(flags);
	CHECK(!ib_send_cm_rep(server.id, &param));
	CHECK(!ib_cm_notify(server.id, IB_EVENT_COMM_EST));
	local_irq_restore(flags);
	CHECK(gets(&client, IB_CM_REP_RECEIVED, 0));
	CHECK(gets(&server, IB_CM_USER_ESTABLISHED, 0));
}

static void a_connection_is_left_for_the_removal(void)
{
	if (offered(NULL))
		establish();
}

static void side_reset(struct side *side)
{
	if (side->id)
		ib_destroy_cm_id(side->id);
	side->id = NULL;
	side->result = 0;
	INIT_KFIFO(side->reports);
}

static void run(void (*function)(void), const char *name)
{
	struct ib_cm_id *id;

	side_reset(&client);
	side_reset(&server);
	failed = false;
	id = ib_create_cm_id(device, handler, &client);
	if (CHECK(!IS_ERR(id))) {
		client.id = id;
		function();
	}
	pr_info("%s - %s\n", failed ? "not ok" : "ok", name);
}

#define RUN(function) run(function, #function)

/* From the RDMA port to itself. On RoCE that is by its first GID of an IP address. */
static int paths_init(void)
{
	bool roce = rdma_protocol_roce(device, 1);
	struct ib_port_attr port;
	int err;

	err = ib_query_port(device, 1, &port) ?: rdma_query_gid(device, 1, roce, &primary.sgid);
	if (err)
		return err;

	primary.dgid = primary.sgid;
	primary.rec_type = roce ? SA_PATH_REC_TYPE_ROCE_V2 : SA_PATH_REC_TYPE_IB;
	primary.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	primary.mtu = IB_MTU_1024;
	primary.hop_limit = roce ? 64 : 0;
	sa_path_set_slid(&primary, port.lid);
	sa_path_set_dlid(&primary, port.lid);
	alternate = primary;
	alternate.sl = ALTERNATE_SL;
	return 0;
}

static int calls_add(struct ib_device *candidate)
{
	struct ib_cm_id *id;

	if (device || !device_name || strcmp(dev_name(&candidate->dev), device_name))
		return -ENODEV;
	device = candidate;
	id = ib_cm_insert_listen(device, handler, SERVICE_ID);
	if (IS_ERR(id))
		return PTR_ERR(id);
	listener = id;
	if (paths_init())
		return 0;

	RUN(a_connection_carries_data_in_each_message_and_leaves_timewait);
	RUN(an_id_can_ask_again_after_a_failed_call_and_after_a_reject);
	RUN(a_request_that_finds_no_memory_comes_again);
	RUN(a_handler_that_fails_rejects_the_reply);
	RUN(a_delayed_mra_answers_a_repeat);
	RUN(a_service_has_one_listener_which_its_handler_may_share);
	RUN(only_infiniband_migrates_to_an_alternate_path);
	RUN(calls_can_be_made_with_interrupts_off);
	RUN(a_connection_is_left_for_the_removal);
	pr_info("# done\n");
	return 0;
}

static struct ib_client calls_client = {
	.name = "hawser_ib_cm_calls",
	.add = calls_add,
};

static int __init calls_load(void)
{
	return ib_register_client(&calls_client);
}
module_init(calls_load);

/* The scenario has removed the device by now. */
static void __exit calls_unload(void)
{
	ib_unregister_client(&calls_client);
	if (!listener)
		return;

	failed = !client.id;
	if (client.id) {
		CHECK(ib_cm_notify(client.id, IB_EVENT_COMM_EST) == -ENODEV);
		CHECK(ib_send_cm_dreq(client.id, NULL, 0) == -EINVAL);
		CHECK(request(NULL, "q") == -EINVAL);
		CHECK(kfifo_is_empty(&client.reports) && kfifo_is_empty(&server.reports));
	}
	side_reset(&client);
	side_reset(&server);
	ib_destroy_cm_id(listener);
	pr_info("%s - ids that outlive their device fail quietly\n", failed ? "not ok" : "ok");
}
module_exit(calls_unload);

MODULE_DESCRIPTION("Cases for the calls of ib_cm that rdma_cm does not make");
MODULE_LICENSE("Dual BSD/GPL");
