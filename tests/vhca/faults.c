// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Switches, in debugfs, that lose, repeat, delay, hold or flush packets for QP1.
 * Subnet management on QP0 is never touched, so the ports stay up.
 */
#include <linux/debugfs.h>

#include "vhca.h"

#define VHCA_CAPTURES	16

static struct {
	/* Which packets; zero matches any. */
	u8 class;
	u8 method;
	u16 attribute;
	/* What happens to them. */
	u32 drop;
	u32 duplicate;
	u32 delay_ms;
	bool hold;
	bool flush;
	/* What was seen. */
	u32 matched;
	u8 captured[VHCA_CAPTURES][IB_MGMT_MAD_SIZE];	/* a ring */
} faults;

static struct debugfs_blob_wrapper vhca_faults_captured = {
	.data = faults.captured,
	.size = sizeof(faults.captured),
};

static struct dentry *vhca_faults_dir;
static LIST_HEAD(vhca_faults_waiting);

static void vhca_faults_release(struct work_struct *work);
static DECLARE_DELAYED_WORK(vhca_faults_work, vhca_faults_release);

/* Packets leave in the order they came. */
static void vhca_faults_release(struct work_struct *work)
{
	struct vhca_packet *packet, *next;
	unsigned long flags;

	spin_lock_irqsave(&vhca_lock, flags);
	list_for_each_entry_safe(packet, next, &vhca_faults_waiting, node) {
		long wait = packet->due - jiffies;

		if (faults.hold)
			break;
		if (wait > 0) {
			queue_delayed_work(vhca_wq, &vhca_faults_work, wait);
			break;
		}
		list_del(&packet->node);
		vhca_ud_carry(packet);
		kfree(packet);
	}
	spin_unlock_irqrestore(&vhca_lock, flags);
}

static bool vhca_faults_match(const struct vhca_packet *packet)
{
	const struct ib_mad_hdr *mad = (const void *)packet->data;

	return packet->dest_qpn == 1 && packet->len == IB_MGMT_MAD_SIZE &&
	       (!faults.class || faults.class == mad->mgmt_class) &&
	       (!faults.method || faults.method == mad->method) &&
	       (!faults.attribute ||
		faults.attribute == be16_to_cpu(mad->attr_id));
}

bool vhca_faults_flush(const struct vhca_packet *packet)
{
	return faults.flush && vhca_faults_match(packet);
}

/* Takes a datagram across the cable, or does not, and frees it. */
void vhca_faults_carry(struct vhca_packet *packet)
{
	lockdep_assert_held(&vhca_lock);
	if (vhca_faults_match(packet)) {
		memcpy(faults.captured[faults.matched % VHCA_CAPTURES],
		       packet->data, IB_MGMT_MAD_SIZE);
		faults.matched++;

		if (faults.drop) {
			faults.drop--;
			kfree(packet);
			return;
		}
		/* Only the second copy waits, which makes a late duplicate. */
		if (faults.duplicate) {
			faults.duplicate--;
			vhca_ud_carry(packet);
		}
		if (faults.hold || faults.delay_ms) {
			packet->due = jiffies + msecs_to_jiffies(faults.delay_ms);
			list_add_tail(&packet->node, &vhca_faults_waiting);
			queue_delayed_work(vhca_wq, &vhca_faults_work, 0);
			return;
		}
	}
	vhca_ud_carry(packet);
	kfree(packet);
}

static int vhca_faults_get_hold(void *unused, u64 *value)
{
	*value = READ_ONCE(faults.hold);
	return 0;
}

static int vhca_faults_set_hold(void *unused, u64 value)
{
	WRITE_ONCE(faults.hold, value);
	vhca_faults_release(NULL);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(vhca_faults_hold_fops, vhca_faults_get_hold,
			 vhca_faults_set_hold, "%llu\n");

void vhca_faults_init(void)
{
	struct dentry *dir = debugfs_create_dir("vhca", NULL);

	debugfs_create_x8("class", 0600, dir, &faults.class);
	debugfs_create_x8("method", 0600, dir, &faults.method);
	debugfs_create_x16("attribute", 0600, dir, &faults.attribute);
	debugfs_create_u32("drop", 0600, dir, &faults.drop);
	debugfs_create_u32("duplicate", 0600, dir, &faults.duplicate);
	debugfs_create_u32("delay_ms", 0600, dir, &faults.delay_ms);
	debugfs_create_file_unsafe("hold", 0600, dir, NULL,
				   &vhca_faults_hold_fops);
	debugfs_create_bool("flush", 0600, dir, &faults.flush);
	debugfs_create_u32("matched", 0600, dir, &faults.matched);
	debugfs_create_blob("captured", 0400, dir, &vhca_faults_captured);
	vhca_faults_dir = dir;
}

void vhca_faults_exit(void)
{
	struct vhca_packet *packet, *next;

	debugfs_remove(vhca_faults_dir);
	cancel_delayed_work_sync(&vhca_faults_work);
	list_for_each_entry_safe(packet, next, &vhca_faults_waiting, node)
		kfree(packet);
}
