/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Raising a provider's event from a hard interrupt. */
#ifndef IWTEST_INTERRUPT_H
#define IWTEST_INTERRUPT_H

#include <linux/irq_work.h>
#include <rdma/iw_cm.h>

struct iwtest_interrupt {
	struct irq_work work;
	struct iw_cm_id *id;
	struct iw_cm_event *event;
	int result;
};

static inline void iwtest_interrupt_run(struct irq_work *work)
{
	struct iwtest_interrupt *irq = container_of(work, struct iwtest_interrupt, work);

	WARN_ON(!in_hardirq());
	irq->result = irq->id->event_handler(irq->id, irq->event);
}

static inline int iwtest_raise(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct iwtest_interrupt irq = {
		.work = IRQ_WORK_INIT_HARD(iwtest_interrupt_run),
		.id = id,
		.event = event,
	};

	irq_work_queue(&irq.work);
	irq_work_sync(&irq.work);
	return irq.result;
}

#endif
