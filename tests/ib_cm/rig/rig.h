/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A rig that holds ib_cm from both sides: a consumer above it, and below it an
 * adapter whose cable ends in a program.
 *
 * The program writes "COMMAND name=value..." to /dev/hawser_ib_cm_rig, where a later
 * value overrides an earlier one. The write returns when the kernel has nothing
 * left to do. A read then gives what has happened, in lines of these forms:
 *
 *	result NUMBER name=value...		of the command
 *	event SLOT REMOTE_ID TYPE name=value...	given to an id's handler
 *	state SLOT LOCAL_ID STATE LAP_STATE	of an id that is new or has changed
 *	gone SLOT				an id has been destroyed
 *	sent MAD name=value...			a message in hexadecimal, and its address
 */
#ifndef RIG_H
#define RIG_H

#include <rdma/ib_cm.h>

#include "../../fixtures/compat.h"

#define RIG_SLOTS	128

/* Guards the report, the slots and the adapter's queues. */
extern spinlock_t rig_lock;
extern struct ib_device *rig_device;

/* adapter.c */
int rig_adapter_add(void);
void rig_adapter_remove(void);
int rig_adapter_receive(void);

/* calls.c */
int rig_call(const char *command);

/* events.c */
extern int rig_verdict;
int rig_handler(struct ib_cm_id *id, const struct ib_cm_event *event);
int rig_slot_add(struct ib_cm_id *id);
struct ib_cm_id *rig_slot_id(unsigned int slot);
void rig_slot_destroy(unsigned int slot);
void rig_say_states(void);

/* file.c: the present command's arguments, and the report, for which the caller has the lock. */
const char *rig_text(const char *name);
u64 rig_number(const char *name);
__printf(1, 2) void rig_say(const char *format, ...);
void rig_say_gid(const char *prefix, const struct ib_gid_attr *gid);
void rig_say_av(const char *prefix, const struct rdma_ah_attr *av);

#endif /* RIG_H */
