// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The control file. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "ibtest.h"

struct ibtest_slot ibtest_slots[IBTEST_SLOTS];

static DEFINE_MUTEX(ibtest_lock);	/* one command at a time */
static struct dentry *ibtest_file;
static char ibtest_text[1024];
static struct seq_buf ibtest_reply;

static const struct ibtest_command *ibtest_find(const struct ibtest_command *table,
						const char *name)
{
	for (; table->name; table++)
		if (!strcmp(table->name, name))
			return table;
	return NULL;
}

static int ibtest_run(char *line)
{
	struct ibtest_call call = { .reply = &ibtest_reply };
	const struct ibtest_command *command;
	const char *name = strsep(&line, " ");
	unsigned int n;

	command = ibtest_find(ibtest_manager_commands, name) ?:
		  ibtest_find(ibtest_data_commands, name);
	if (!command || kstrtouint(strsep(&line, " ") ?: "", 0, &n) ||
	    n >= IBTEST_SLOTS - 1)
		return -EBADRQC;

	call.slot = &ibtest_slots[n];
	if ((command->needs >= NEEDS_ID && !call.slot->id) ||
	    (command->needs >= NEEDS_QP && !call.slot->id->qp))
		return -EBADSLT;

	for (n = 0; n < IBTEST_WORDS; n++) {
		call.word[n] = strsep(&line, " ") ?: "";
		if (kstrtou32(call.word[n], 0, &call.number[n]))
			call.number[n] = 0;
	}
	return command->run(&call);
}

static ssize_t ibtest_write(struct file *file, const char __user *text,
			    size_t len, loff_t *offset)
{
	char *line = len < PAGE_SIZE ? memdup_user_nul(text, len) : ERR_PTR(-E2BIG);
	int result;

	if (IS_ERR(line))
		return PTR_ERR(line);

	mutex_lock(&ibtest_lock);
	seq_buf_clear(&ibtest_reply);
	result = ibtest_run(strim(line));
	if (!seq_buf_used(&ibtest_reply))
		seq_buf_printf(&ibtest_reply, "%d", result);
	seq_buf_printf(&ibtest_reply, "\n");
	mutex_unlock(&ibtest_lock);
	kfree(line);
	return len;
}

static ssize_t ibtest_read(struct file *file, char __user *text, size_t len,
			   loff_t *offset)
{
	ssize_t done;

	mutex_lock(&ibtest_lock);
	done = simple_read_from_buffer(text, len, offset, ibtest_text,
				       seq_buf_used(&ibtest_reply));
	mutex_unlock(&ibtest_lock);
	return done;
}

static const struct file_operations ibtest_fops = {
	.owner = THIS_MODULE,
	.read = ibtest_read,
	.write = ibtest_write,
	.llseek = default_llseek,
};

static int __init ibtest_init(void)
{
	unsigned int n;

	for (n = 0; n < IBTEST_SLOTS; n++)
		INIT_KFIFO(ibtest_slots[n].events);
	seq_buf_init(&ibtest_reply, ibtest_text, sizeof(ibtest_text));
	ibtest_file = debugfs_create_file("ibtest", 0600, NULL, NULL, &ibtest_fops);
	return PTR_ERR_OR_ZERO(ibtest_file);
}
module_init(ibtest_init);

static void __exit ibtest_exit(void)
{
	unsigned int n;

	debugfs_remove(ibtest_file);
	/* Upwards, so that a listener goes before the slot that it fills. */
	for (n = 0; n < IBTEST_SLOTS; n++)
		ibtest_destroy(&ibtest_slots[n]);
}
module_exit(ibtest_exit);

MODULE_DESCRIPTION("Scripted consumer of the RDMA connection manager, for tests");
MODULE_LICENSE("Dual BSD/GPL");
