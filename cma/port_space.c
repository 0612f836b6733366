// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of port spaces. Nothing here has side effects. */
#include "port_space.h"

#define SERVICE_PS_SHIFT 16

/* In the order in which a masked AF_IB service ID tries them. */
static const struct cma_port_space port_spaces[] = {
	{ .ps = RDMA_PS_IB, .af_ib = true },
	{ .ps = RDMA_PS_TCP, .af_ib = true },
	{ .ps = RDMA_PS_UDP, .af_ib = true },
	{ .ps = RDMA_PS_IPOIB },
	{ .ps = RDMA_PS_SDP, .kernel_only = true, .consumer_confirms = true },
};

static_assert(ARRAY_SIZE(port_spaces) == CMA_NR_PORT_SPACES);

const struct cma_port_space *cma_port_space(u64 ps)
{
	for (int i = 0; i < CMA_NR_PORT_SPACES; i++)
		if (port_spaces[i].ps == ps)
			return &port_spaces[i];
	return NULL;
}

const struct cma_port_space *cma_port_space_of_service(u64 service_id)
{
	return cma_port_space(service_id >> SERVICE_PS_SHIFT);
}

/*
 * The space in which an id of @ps binds @addr, or NULL. An AF_IB address may
 * leave bits of its service ID open; they are filled in.
 */
const struct cma_port_space *cma_port_space_select(enum rdma_ucm_port_space ps,
						   union saddr *addr)
{
	u64 mask, wanted;

	if (addr->family != AF_IB)
		return cma_port_space(ps);

	mask = be64_to_cpu(addr->ib.sib_sid_mask) & ~SADDR_SID_PORT_MASK;
	wanted = be64_to_cpu(addr->ib.sib_sid) & mask;
	for (int i = 0; i < CMA_NR_PORT_SPACES; i++) {
		const struct cma_port_space *space = &port_spaces[i];
		u64 prefix = (u64)space->ps << SERVICE_PS_SHIFT;

		if (!space->af_ib || (ps != RDMA_PS_IB && ps != space->ps) ||
		    (prefix & mask) != wanted)
			continue;
		addr->ib.sib_sid = cpu_to_be64(prefix | saddr_port(addr));
		addr->ib.sib_sid_mask = cpu_to_be64(U64_MAX);
		return space;
	}
	return NULL;
}

unsigned int cma_port_space_index(const struct cma_port_space *space)
{
	return space - port_spaces;
}

u64 cma_port_space_service(enum rdma_ucm_port_space ps, const union saddr *addr)
{
	if (addr->family == AF_IB)
		return be64_to_cpu(addr->ib.sib_sid);
	return ((u64)ps << SERVICE_PS_SHIFT) + saddr_port(addr);
}
