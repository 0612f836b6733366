/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef MARKS_H
#define MARKS_H

/* A guest opens and closes a window with "nopl MARK(%rax)", which does nothing. */
#define MARK_OPEN	0x48575301
#define MARK_CLOSE	0x48575302

#endif
