/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HAWSER_COMPAT_LINUX_MODULE_H
#define HAWSER_COMPAT_LINUX_MODULE_H

#include <compat/probed.h>
#include_next <linux/module.h>

/* A namespace is written as a bare word, which unlike a string suits every kernel. */
#ifndef HAVE_BARE_SYMBOL_NAMESPACES
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns) MODULE_INFO(import_ns, #ns)
#undef EXPORT_SYMBOL_NS_GPL
#define EXPORT_SYMBOL_NS_GPL(symbol, ns) __EXPORT_SYMBOL(symbol, "GPL", #ns)
#endif

#endif /* HAWSER_COMPAT_LINUX_MODULE_H */
