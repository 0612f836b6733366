// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The handles of endpoints. They are system-wide, as an endpoint keeps its own
 * when it migrates, and given lowest first, as librdmacm indexes an array by
 * them. No lock is taken: every connection of the host would share it.
 */
#include <linux/bitmap.h>
#include <linux/nospec.h>
#include <linux/vmalloc.h>

#include "ucma.h"

#define CHUNK_HANDLES	4096
/* As many handles as an adapter has QP numbers. */
#define NR_CHUNKS	(BIT(24) / CHUNK_HANDLES)

struct ucma_chunk {
	atomic_t used;		/* never less than the bits in taken */
	DECLARE_BITMAP(taken, CHUNK_HANDLES);
	struct ucma_endpoint __rcu *endpoints[CHUNK_HANDLES];
};

/* Like a table of file descriptors, this grows and never shrinks. */
static struct ucma_chunk *ucma_chunks[NR_CHUNKS];

static struct ucma_chunk *ucma_handle_chunk(unsigned int index)
{
	struct ucma_chunk *chunk = READ_ONCE(ucma_chunks[index]);

	if (chunk)
		return chunk;

	chunk = __vmalloc(sizeof(*chunk), GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
	if (cmpxchg(&ucma_chunks[index], NULL, chunk))
		vfree(chunk);
	return READ_ONCE(ucma_chunks[index]);
}

/* The caller is counted in chunk->used, so some bit is left for it. */
static unsigned int ucma_handle_claim(struct ucma_chunk *chunk)
{
	unsigned int slot;

	do {
		slot = find_first_zero_bit(chunk->taken, CHUNK_HANDLES);
	} while (slot >= CHUNK_HANDLES || test_and_set_bit_lock(slot, chunk->taken));
	return slot;
}

/* Sets endpoint->handle, by which the endpoint is found from now on. */
int ucma_handle_assign(struct ucma_endpoint *endpoint)
{
	for (unsigned int index = 0; index < NR_CHUNKS; index++) {
		struct ucma_chunk *chunk = ucma_handle_chunk(index);
		unsigned int slot;

		if (!chunk)
			break;
		if (!atomic_add_unless(&chunk->used, 1, CHUNK_HANDLES))
			continue;

		slot = ucma_handle_claim(chunk);
		endpoint->handle = index * CHUNK_HANDLES + slot;
		rcu_assign_pointer(chunk->endpoints[slot], endpoint);
		return 0;
	}
	return -ENOMEM;
}

void ucma_handle_release(u32 handle)
{
	struct ucma_chunk *chunk = READ_ONCE(ucma_chunks[handle / CHUNK_HANDLES]);
	unsigned int slot = handle % CHUNK_HANDLES;

	RCU_INIT_POINTER(chunk->endpoints[slot], NULL);
	clear_bit_unlock(slot, chunk->taken);
	atomic_dec_return_release(&chunk->used);
}

/* Under RCU, for any number that a program gives. May return NULL. */
struct ucma_endpoint *ucma_handle_lookup(u32 handle)
{
	unsigned int index = handle / CHUNK_HANDLES;
	struct ucma_chunk *chunk;

	if (index >= NR_CHUNKS)
		return NULL;
	chunk = READ_ONCE(ucma_chunks[array_index_nospec(index, NR_CHUNKS)]);
	return chunk ? rcu_dereference(chunk->endpoints[handle % CHUNK_HANDLES]) : NULL;
}

void ucma_handles_exit(void)
{
	for (unsigned int index = 0; index < NR_CHUNKS && ucma_chunks[index]; index++) {
		WARN_ON(atomic_read(&ucma_chunks[index]->used));
		vfree(ucma_chunks[index]);
	}
}
