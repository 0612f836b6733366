/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A neighbour table's lock is an rwlock in 6.12 and a spinlock in 7.3. */
#ifndef HAWSER_COMPAT_NEIGH_TABLE_H
#define HAWSER_COMPAT_NEIGH_TABLE_H

#include <net/neighbour.h>

static inline void compat_neigh_release_rwlock(struct neigh_table *table, rwlock_t *lock,
					       int (*chosen)(struct neighbour *neigh))
{
	write_lock_bh(lock);
	__neigh_for_each_release(table, chosen);
	write_unlock_bh(lock);
}

static inline void compat_neigh_release_spinlock(struct neigh_table *table, spinlock_t *lock,
						 int (*chosen)(struct neighbour *neigh))
{
	spin_lock_bh(lock);
	__neigh_for_each_release(table, chosen);
	spin_unlock_bh(lock);
}

/* Calls __neigh_for_each_release() under the table's lock. */
#define compat_neigh_for_each_release(table, chosen)				\
	__builtin_choose_expr(__same_type((table)->lock, rwlock_t),		\
			      compat_neigh_release_rwlock,			\
			      compat_neigh_release_spinlock)(table, &(table)->lock, chosen)

#endif /* HAWSER_COMPAT_NEIGH_TABLE_H */
