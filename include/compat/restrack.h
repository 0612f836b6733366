/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * ib_core answers "rdma resource show cm_id" by reading at fixed distances from
 * an id's resource entry. The distances are probed from the target's ib_core.
 */
#ifndef HAWSER_COMPAT_RESTRACK_H
#define HAWSER_COMPAT_RESTRACK_H

#include <linux/build_bug.h>
#include <rdma/rdma_cm.h>
#include <rdma/restrack.h>

#include <compat/probed.h>

#ifdef HAVE_ID_LAYOUT
#define ID_LAYOUT_KNOWN true
static_assert(sizeof(struct rdma_cm_id) == ID_LAYOUT_ID_SIZE);
static_assert(sizeof(struct rdma_restrack_entry) == ID_LAYOUT_ENTRY_SIZE);
#else
/* Any layout will do for an id that ib_core never sees. */
#define ID_LAYOUT_KNOWN false
#define ID_LAYOUT_PHASE sizeof(struct rdma_cm_id)
#define ID_LAYOUT_QPN (ID_LAYOUT_PHASE + sizeof(u32))
#define ID_LAYOUT_ENTRY (ID_LAYOUT_QPN + sizeof(u32))
#endif

/* Whether ib_destroy_qp() waits for the holders of a QP's entry before it calls the driver. */
#ifdef HAVE_RESTRACK_BEGIN_DEL
#define COMPAT_RESTRACK_PINS_QP true
#else
#define COMPAT_RESTRACK_PINS_QP false
#endif

/* Overlays a struct rdma_cm_id, and continues past its end. */
union id_restrack {
	struct {
		u8 to_state[ID_LAYOUT_PHASE];
		u32 state;
	};
	struct {
		u8 to_qpn[ID_LAYOUT_QPN];
		u32 qpn;
	};
	struct {
		u8 to_entry[ID_LAYOUT_ENTRY];
		struct rdma_restrack_entry entry;
	};
};

/* ib_core exports these, but declares them only in a private header. */
void rdma_restrack_new(struct rdma_restrack_entry *res,
		       enum rdma_restrack_type type);
void rdma_restrack_parent_name(struct rdma_restrack_entry *dst,
			       const struct rdma_restrack_entry *parent);
void rdma_restrack_add(struct rdma_restrack_entry *res);
void rdma_restrack_del(struct rdma_restrack_entry *res);

#endif /* HAWSER_COMPAT_RESTRACK_H */
