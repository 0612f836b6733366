/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What we use of QEMU's plugin interface, whose header Debian does not ship. */
#ifndef PLUGIN_H
#define PLUGIN_H

#include <linux/types.h>
#include <stddef.h>

struct tb;
struct insn;

void qemu_plugin_register_vcpu_tb_trans_cb(__u64 id, void (*cb)(__u64, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_inline(struct tb *tb, int op, void *ptr, __u64 imm);
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *tb, void (*cb)(unsigned int, void *),
					  int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct insn *insn, void (*cb)(unsigned int, void *),
					    int flags, void *data);
size_t qemu_plugin_tb_n_insns(const struct tb *tb);
__u64 qemu_plugin_tb_vaddr(const struct tb *tb);
struct insn *qemu_plugin_tb_get_insn(const struct tb *tb, size_t index);
size_t qemu_plugin_insn_size(const struct insn *insn);
void *qemu_plugin_insn_haddr(const struct insn *insn);

#define INLINE_ADD	0
#define NO_REGISTERS	0

#endif
