// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The device that bare_abi.h describes. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <rdma/ib_cache.h>

#include "bare.h"

#define BARE_DEVICES	16
#define BARE_GIDS	8

/* Whoever uses or empties a slot holds @lock. A handler fills one without it. */
struct bare_file {
	struct mutex lock;	/* see above */
	struct ib_device *device;
	struct ib_cm_id *slots[BARE_SLOTS];
	wait_queue_head_t changed;
	int verdict;
	bool stalled;
	bool plays;
	atomic_t counts[BARE_LAST_ERROR + 1];
	struct ib_cm_id *ballasted;
	int ballast[BARE_BALLASTS];
};

static DEFINE_MUTEX(devices_lock);
static struct ib_device *devices[BARE_DEVICES];
static u8 private_data[U8_MAX];

static int bare_take_request(struct bare_file *bare, struct ib_cm_id *id)
{
	atomic_inc(&bare->counts[BARE_REQUESTS]);
	wait_event_idle(bare->changed, !READ_ONCE(bare->stalled));
	if (READ_ONCE(bare->verdict))
		return -READ_ONCE(bare->verdict);

	for (int i = 0; i < BARE_SLOTS; i++) {
		if (!cmpxchg(&bare->slots[i], NULL, id)) {
			wake_up_all(&bare->changed);
			return 0;
		}
	}
	return -ECONNREFUSED;
}

static int bare_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct bare_file *bare = id->context;
	int verdict = READ_ONCE(bare->verdict);

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
	case IB_CM_SIDR_REQ_RECEIVED:
		return bare_take_request(bare, id);
	case IB_CM_LAP_RECEIVED:
		atomic_inc(&bare->counts[BARE_LAPS]);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		atomic_set(&bare->counts[BARE_LAST_ERROR], event->param.send_status);
		break;
	default:
		break;
	}

	/* The holder of the lock may be waiting for this handler. */
	if (!verdict || !mutex_trylock(&bare->lock))
		return 0;
	for (int i = 0; i < BARE_SLOTS; i++)
		cmpxchg(&bare->slots[i], id, NULL);
	mutex_unlock(&bare->lock);
	return -verdict;
}

/* From the first RDMA port. On RoCE the source is its first IPv4 address. */
static int bare_path(struct ib_device *device, const struct bare_call *call,
		     struct sa_path_rec *path)
{
	bool roce = rdma_protocol_roce(device, 1);
	struct ib_port_attr port = {};

	*path = (struct sa_path_rec){
		.rec_type = roce ? SA_PATH_REC_TYPE_ROCE_V2 : SA_PATH_REC_TYPE_IB,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_1024,
		.hop_limit = roce ? 64 : 0,
		.packet_life_time = call->lifetime,
	};
	memcpy(&path->dgid, call->dgid, sizeof(path->dgid));
	if (roce)
		path->roce.route_resolved = true;
	else if (ib_query_port(device, 1, &port))
		return -EIO;
	sa_path_set_slid(path, port.lid);
	sa_path_set_dlid(path, call->dlid);

	for (int index = 0; index < BARE_GIDS; index++)
		if (!rdma_query_gid(device, 1, index, &path->sgid) &&
		    (!roce || ipv6_addr_v4mapped((struct in6_addr *)&path->sgid)))
			return 0;
	return -EADDRNOTAVAIL;
}

static __be64 bare_service(const struct bare_call *call)
{
	return cpu_to_be64(BARE_SERVICES + (u64)call->value);
}

static noinline int bare_send_req(struct ib_cm_id *id, const struct bare_call *call)
{
	struct sa_path_rec primary, alternate;
	struct ib_cm_req_param param = {
		.primary_path = &primary,
		.alternate_path = call->alternate_sl ? &alternate : NULL,
		.service_id = bare_service(call),
		.qp_num = call->qpn,
		.qp_type = call->qp_type,
		.starting_psn = call->qpn,
		.private_data = private_data,
		.private_data_len = call->data_len,
		.remote_cm_response_timeout = call->timeout,
		.local_cm_response_timeout = call->timeout,
		.max_cm_retries = call->retries,
	};
	int err = bare_path(id->device, call, &primary);

	alternate = primary;
	alternate.sl = call->alternate_sl;
	return err ?: ib_send_cm_req(id, &param);
}

static noinline int bare_send_sidr_req(struct ib_cm_id *id, const struct bare_call *call)
{
	struct sa_path_rec path;
	struct ib_cm_sidr_req_param param = {
		.path = &path,
		.service_id = bare_service(call),
		.timeout_ms = BIT(call->timeout & 31) >> 8,
		.private_data = private_data,
		.private_data_len = call->data_len,
		.max_cm_retries = call->retries,
	};

	return bare_path(id->device, call, &path) ?: ib_send_cm_sidr_req(id, &param);
}

static noinline int bare_send_reply(struct ib_cm_id *id, const struct bare_call *call)
{
	struct ib_cm_rep_param rep = {
		.qp_num = call->qpn,
		.private_data = private_data,
		.private_data_len = call->data_len,
	};
	struct ib_cm_sidr_rep_param sidr_rep = {
		.qp_num = call->qpn,
		.status = call->value,
		.info = private_data,
		.info_length = call->data_len,
	};

	return call->op == BARE_REP ? ib_send_cm_rep(id, &rep) : ib_send_cm_sidr_rep(id, &sidr_rep);
}

static noinline int bare_qp_attr(struct ib_cm_id *id, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask;

	return ib_cm_init_qp_attr(id, &attr, &mask) ?: mask;
}

static int bare_call_id(struct ib_cm_id *id, struct bare_call *call)
{
	switch (call->op) {
	case BARE_LISTEN:
		return ib_cm_listen(id, bare_service(call));
	case BARE_REQ:
		return bare_send_req(id, call);
	case BARE_SIDR_REQ:
		return bare_send_sidr_req(id, call);
	case BARE_REP:
	case BARE_SIDR_REP:
		return bare_send_reply(id, call);
	case BARE_RTU:
		return ib_send_cm_rtu(id, private_data, call->data_len);
	case BARE_MRA:
		return ib_prepare_cm_mra(id);
	case BARE_REJ:
		return ib_send_cm_rej(id, call->value, NULL, 0, private_data, call->data_len);
	case BARE_DREQ:
		return ib_send_cm_dreq(id, private_data, call->data_len);
	case BARE_DREP:
		return ib_send_cm_drep(id, private_data, call->data_len);
	case BARE_NOTIFY:
		return ib_cm_notify(id, call->value);
	case BARE_QP_ATTR:
		return bare_qp_attr(id, call->value);
	case BARE_LOCAL_ID:
		call->qpn = be32_to_cpu(id->local_id);
		return 0;
	default:
		return READ_ONCE(id->state);
	}
}

static int bare_call_slot(struct bare_file *bare, struct bare_call *call)
{
	struct ib_cm_id **slot, *id;

	if (call->slot >= BARE_SLOTS)
		return -EINVAL;
	slot = &bare->slots[call->slot];

	if (call->op == BARE_CREATE) {
		id = ib_create_cm_id(bare->device, bare_handler, bare);
		if (IS_ERR(id))
			return PTR_ERR(id);
		if (!cmpxchg(slot, NULL, id))
			return 0;
		ib_destroy_cm_id(id);
		return -EEXIST;
	}

	wait_event_idle_timeout(bare->changed, READ_ONCE(*slot), msecs_to_jiffies(call->wait_ms));
	id = READ_ONCE(*slot);
	if (!id)
		return -ENOENT;
	if (call->op != BARE_DESTROY)
		return bare_call_id(id, call);
	ib_destroy_cm_id(id);
	WRITE_ONCE(*slot, NULL);
	return 0;
}

static int bare_attach(struct bare_file *bare, const struct bare_call *call)
{
	mutex_lock(&devices_lock);
	for (int i = 0; i < BARE_DEVICES && !bare->device; i++)
		if (devices[i] && !strncmp(dev_name(&devices[i]->dev), call->dgid, 16) &&
		    ib_device_try_get(devices[i]))
			bare->device = devices[i];
	mutex_unlock(&devices_lock);
	return bare->device ? 0 : -ENODEV;
}

static int bare_set_ballast(struct bare_file *bare, enum bare_ballast ballast, int amount)
{
	struct ib_cm_id *id = bare->ballasted;

	if (ballast >= BARE_BALLASTS)
		return -EINVAL;
	id = id ?: ib_create_cm_id(bare->device, bare_handler, bare);
	if (IS_ERR(id))
		return PTR_ERR(id);
	bare->ballasted = id;
	bare_ballast_add(id, ballast, amount - bare->ballast[ballast]);
	bare->ballast[ballast] = amount;
	return 0;
}

static int bare_call(struct bare_file *bare, struct bare_call *call)
{
	if (!bare->device)
		return call->op == BARE_ATTACH ? bare_attach(bare, call) : -ENODEV;

	switch (call->op) {
	case BARE_CREATE ... BARE_LOCAL_ID:
		return bare_call_slot(bare, call);
	case BARE_VERDICT:
		WRITE_ONCE(bare->verdict, call->value & MAX_ERRNO);
		return 0;
	case BARE_STALL:
		WRITE_ONCE(bare->stalled, call->value);
		wake_up_all(&bare->changed);
		return 0;
	case BARE_FAULT:
		bare->plays = true;
		return bare_adapter_play(bare->device, call->value);
	case BARE_COUNT:
		if (call->value <= BARE_LAST_ERROR)
			return atomic_read(&bare->counts[call->value]);
		if (call->value == BARE_MOST_HANDLERS)
			return WQ_MAX_ACTIVE;
		return bare_adapter_count(call->value);
	case BARE_BALLAST:
		return bare_set_ballast(bare, call->slot, call->value);
	default:
		return -EINVAL;
	}
}

static long bare_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct bare_file *bare = file->private_data;
	void __user *user = (void __user *)argument;
	struct bare_call call;
	int result;

	if (command != BARE_IOCTL)
		return -ENOTTY;
	if (copy_from_user(&call, user, sizeof(call)))
		return -EFAULT;
	mutex_lock(&bare->lock);
	result = bare_call(bare, &call);
	mutex_unlock(&bare->lock);
	return copy_to_user(user, &call, sizeof(call)) ? -EFAULT : result;
}

static int bare_open(struct inode *inode, struct file *file)
{
	struct bare_file *bare = kzalloc(sizeof(*bare), GFP_KERNEL);

	if (!bare)
		return -ENOMEM;
	mutex_init(&bare->lock);
	init_waitqueue_head(&bare->changed);
	file->private_data = bare;
	return 0;
}

static int bare_release(struct inode *inode, struct file *file)
{
	struct bare_file *bare = file->private_data;

	mutex_lock(&bare->lock);
	bare_call(bare, &(struct bare_call){ .op = BARE_VERDICT, .value = ECONNREFUSED });
	bare_call(bare, &(struct bare_call){ .op = BARE_STALL });
	if (bare->plays)
		bare_adapter_play(bare->device, BARE_HEALTHY);
	/* A listener may fill a slot that the first round has passed. */
	for (int i = 0; i < 2 * BARE_SLOTS; i++)
		bare_call(bare, &(struct bare_call){ .op = BARE_DESTROY, .slot = i % BARE_SLOTS });
	if (bare->ballasted) {
		for (int i = 0; i < BARE_BALLASTS; i++)
			bare_set_ballast(bare, i, 0);
		ib_destroy_cm_id(bare->ballasted);
	}
	mutex_unlock(&bare->lock);

	if (bare->device)
		ib_device_put(bare->device);
	kfree(bare);
	return 0;
}

static const struct file_operations bare_fops = {
	.owner = THIS_MODULE,
	.open = bare_open,
	.unlocked_ioctl = bare_ioctl,
	.release = bare_release,
};

static struct miscdevice bare_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &bare_fops,
};

static int bare_replace_device(struct ib_device *old, struct ib_device *new)
{
	int i;

	mutex_lock(&devices_lock);
	for (i = 0; i < BARE_DEVICES && devices[i] != old; i++)
		;
	if (i < BARE_DEVICES)
		devices[i] = new;
	mutex_unlock(&devices_lock);
	return i < BARE_DEVICES ? 0 : -ENOSPC;
}

static int bare_add_device(struct ib_device *device)
{
	return bare_replace_device(NULL, device);
}

static void bare_remove_device(struct ib_device *device, void *unused)
{
	bare_replace_device(device, NULL);
	bare_adapter_forget(device);
}

static struct ib_client bare_client = {
	.name = KBUILD_MODNAME,
	.add = bare_add_device,
	.remove = bare_remove_device,
};

static int __init bare_init(void)
{
	int err = ib_register_client(&bare_client);

	if (err)
		return err;
	err = misc_register(&bare_device);
	if (err)
		ib_unregister_client(&bare_client);
	return err;
}
module_init(bare_init);

static void __exit bare_exit(void)
{
	misc_deregister(&bare_device);
	ib_unregister_client(&bare_client);
}
module_exit(bare_exit);

MODULE_DESCRIPTION("A consumer of ib_cm that Hawser's torture steers");
MODULE_LICENSE("Dual BSD/GPL");
