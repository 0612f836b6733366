// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A QEMU plugin that counts the instructions that one processor executes. An idle
 * guest executes none. For each window it writes a line of ADDRESS:INSTRUCTIONS,
 * one for each block of code that ran, to the file given as out=PATH.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "marks.h"
#include "plugin.h"

#define GUEST_PAGE 4096

int qemu_plugin_version = QEMU_MAJOR < 9 ? 1 : 2;

struct block {
	struct block *next;
	__u64 address;
	__u64 length;
	__u64 runs;
};

static struct block *blocks;
static FILE *out;

static void window_open(unsigned int cpu, void *unused)
{
	for (struct block *block = blocks; block; block = block->next)
		block->runs = 0;
}

static void window_close(unsigned int cpu, void *unused)
{
	for (struct block *block = blocks; block; block = block->next)
		if (block->runs)
			fprintf(out, "%llx:%llu ", block->address, block->runs * block->length);
	fputc('\n', out);
	fflush(out);
}

static void watch_for_mark(struct insn *insn)
{
	static const unsigned char nopl[] = { 0x0f, 0x1f, 0x80 };
	const unsigned char *code = qemu_plugin_insn_haddr(insn);
	__u32 mark;
	size_t size = sizeof(nopl) + sizeof(mark);

	if (!code || qemu_plugin_insn_size(insn) != size ||
	    (size_t)code % GUEST_PAGE + size > GUEST_PAGE || memcmp(code, nopl, sizeof(nopl)))
		return;

	memcpy(&mark, code + sizeof(nopl), sizeof(mark));
	if (mark == MARK_OPEN)
		qemu_plugin_register_vcpu_insn_exec_cb(insn, window_open, NO_REGISTERS, NULL);
	if (mark == MARK_CLOSE)
		qemu_plugin_register_vcpu_insn_exec_cb(insn, window_close, NO_REGISTERS, NULL);
}

#if QEMU_MAJOR >= 9
static void block_ran(unsigned int cpu, void *block)
{
	((struct block *)block)->runs++;
}
#endif

static void translated(__u64 id, struct tb *tb)
{
	struct block *block = calloc(1, sizeof(*block));

	if (!block)
		abort();

	block->address = qemu_plugin_tb_vaddr(tb);
	block->length = qemu_plugin_tb_n_insns(tb);
	block->next = blocks;
	blocks = block;
#if QEMU_MAJOR >= 9
	qemu_plugin_register_vcpu_tb_exec_cb(tb, block_ran, NO_REGISTERS, block);
#else
	qemu_plugin_register_vcpu_tb_exec_inline(tb, INLINE_ADD, &block->runs, 1);
#endif
	for (size_t i = 0; i < block->length; i++)
		watch_for_mark(qemu_plugin_tb_get_insn(tb, i));
}

int qemu_plugin_install(__u64 id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4))
		return -1;

	out = fopen(argv[0] + 4, "w");
	if (!out)
		return -1;

	qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
	return 0;
}
