// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Picks an ephemeral port: a free one if there is any, or else one to share. */
#include <linux/random.h>
#include <net/ip.h>

#include "device.h"
#include "port.h"
#include "record.h"

/* Neighbouring ports fill up together, so sharing tries some at random first. */
#define SHARE_GUESSES	64

/* The steps of a search give -EBUSY to have it go on. */
struct port_search {
	struct port_table *table;
	struct cma_id *id;
	int low, high, start;
	bool saw_free;
};

static bool search_may_pick(const struct port_search *search, u16 number)
{
	return number != READ_ONCE(search->table->last_ephemeral) &&
	       !inet_is_local_reserved_port(cma_id_net(search->id), number);
}

static int search_try_free(struct port_search *search, u16 number)
{
	struct port_table *table = search->table;

	guard(mutex)(&cma_port_bucket(table, number)->lock);
	return test_bit(number, table->taken) ? -EBUSY : cma_port_create(table, number, search->id);
}

static int search_free_in(struct port_search *search, unsigned int number,
			  unsigned int end, bool avoid_host)
{
	for_each_clear_bit_from(number, search->table->taken, end) {
		int err;

		if (!search_may_pick(search, number))
			continue;
		search->saw_free = true;
		if (avoid_host && cma_host_holds_port(search->id, number))
			continue;
		err = search_try_free(search, number);
		if (err != -EBUSY)
			return err;
	}
	return -EBUSY;
}

static int search_free(struct port_search *search, bool avoid_host)
{
	int err = search_free_in(search, search->start, search->high + 1, avoid_host);

	if (err == -EBUSY)
		err = search_free_in(search, search->low, search->start, avoid_host);
	return err;
}

static int search_try_shared(struct port_search *search, u16 number)
{
	struct cma_id *holder, *id = search->id;
	struct cma_port *port;

	if (!search_may_pick(search, number))
		return -EBUSY;

	guard(mutex)(&cma_port_bucket(search->table, number)->lock);
	port = cma_port_find(search->table, number);
	if (!port)
		return cma_port_create(search->table, number, id);

	list_for_each_entry(holder, &port->holders, port_node)
		if (!cma_claim_may_share(&id->claim, &holder->claim))
			return -EBUSY;
	cma_port_add_holder(port, id);
	return 0;
}

static int search_shared(struct port_search *search)
{
	const struct cma_claim *claim = &search->id->claim;
	int size = search->high - search->low + 1;
	int err = -EBUSY;

	/* Such a claim differs from none. */
	if (claim->wildcard && claim->peer_wildcard && !claim->peer_port)
		return search_free(search, false);

	for (int i = 0; i < SHARE_GUESSES && err == -EBUSY; i++)
		err = search_try_shared(search, search->low + get_random_u32_below(size));
	for (int i = 0; i < size && err == -EBUSY; i++) {
		err = search_try_shared(search, search->low + (search->start + i) % size);
		cond_resched();
	}
	return err;
}

int cma_port_take_ephemeral(struct port_table *table, struct cma_id *id)
{
	struct port_search search = { .table = table, .id = id };
	int err = -EBUSY;
	u32 range;

	inet_get_local_port_range(cma_id_net(id), &search.low, &search.high);
	search.start = get_random_u32_inclusive(search.low, search.high);
	range = (u32)search.high << 16 | search.low;

	/* If the hint is stale, sharing still finds any free port. */
	if (READ_ONCE(table->full_range) != range) {
		err = search_free(&search, true);
		if (!search.saw_free)
			WRITE_ONCE(table->full_range, range);
		else if (err == -EBUSY)
			err = search_free(&search, false);
	}
	if (err == -EBUSY)
		err = search_shared(&search);
	if (err == -EBUSY)
		return cma_fail(id, CMA_CAUSE(PORTS_EXHAUSTED, -EADDRNOTAVAIL,
					      .value = search.low, .limit = search.high));

	if (!err)
		WRITE_ONCE(table->last_ephemeral, id->port->number);
	return err;
}
