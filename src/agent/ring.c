#include "agent/ring.h"

#include "base/memory.h"

#define SLOTS_MIN 4

static struct chunk *chunk_at(const struct ring *ring, size_t index) {
    return ring->slots[(ring->first + index) % ring->slot_count];
}

static uint64_t chunk_end(const struct chunk *chunk) {
    return chunk->offset + chunk->length;
}

/* The index of the first chunk that ends after `offset`; the count if there is none. */
static size_t find(const struct ring *ring, uint64_t offset) {
    size_t low = 0;
    size_t high = ring->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (chunk_end(chunk_at(ring, middle)) > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void resize(struct ring *ring, size_t slot_count) {
    struct chunk **slots = slot_count > 0 ? NEW_ARRAY(struct chunk *, slot_count) : NULL;
    for (size_t i = 0; slots && i < ring->count; i++)
        slots[i] = chunk_at(ring, i);

    free(ring->slots);
    ring->slots = slots;
    ring->slot_count = slot_count;
    ring->first = 0;
}

struct chunk *chunk_new(enum output_stream stream, size_t length) {
    if (length > CHUNK_SIZE_MAX)
        abort();

    struct chunk *chunk = memory_resize(NULL, 1, sizeof *chunk + length);
    *chunk = (struct chunk){.length = (uint32_t)length, .stream = stream};
    return chunk;
}

void ring_append(struct ring *ring, struct chunk *chunk) {
    if (chunk->length == 0) {
        free(chunk);
        return;
    }
    if (ring->count == ring->slot_count)
        resize(ring, MAX(2 * ring->count, SLOTS_MIN));

    chunk->offset = ring->end;
    ring->end += chunk->length;
    ring->slots[(ring->first + ring->count++) % ring->slot_count] = chunk;
}

size_t ring_cost(const struct ring *ring) {
    return ring->end - ring->start + ring->count * CHUNK_OVERHEAD;
}

size_t ring_cost_from(const struct ring *ring, uint64_t offset) {
    size_t index = find(ring, offset);
    if (index == ring->count)
        return 0;
    return ring->end - chunk_at(ring, index)->offset + (ring->count - index) * CHUNK_OVERHEAD;
}

void ring_trim(struct ring *ring, size_t capacity, uint64_t keep_from) {
    while (ring->count > 0 && ring_cost(ring) > capacity &&
           chunk_end(chunk_at(ring, 0)) <= keep_from) {
        struct chunk *oldest = chunk_at(ring, 0);
        ring->start = chunk_end(oldest);
        ring->first = (ring->first + 1) % ring->slot_count;
        ring->count--;
        ring->dropped++;
        free(oldest);
    }

    /* Slots are only paid for by the overhead of the chunks that are left. */
    if (ring->count < ring->slot_count / 4)
        resize(ring, ring->count > 0 ? MAX(2 * ring->count, SLOTS_MIN) : 0);
}

void ring_drop_all(struct ring *ring) {
    ring_trim(ring, 0, UINT64_MAX);
}

enum output_gap ring_check_offset(const struct ring *ring, uint64_t offset) {
    if (offset < ring->start || offset > ring->end)
        return GAP_OUT_OF_WINDOW;
    if (offset < ring->end && chunk_at(ring, find(ring, offset))->offset != offset)
        return GAP_NOT_A_BOUNDARY;
    return GAP_NONE;
}

bool ring_read(const struct ring *ring, uint64_t offset,
               struct wire_chunk ret_chunks[WIRE_OUTPUT_CHUNKS_MAX],
               struct wire_output *ret_output) {
    enum output_gap gap = ring_check_offset(ring, offset);
    uint64_t from = gap == GAP_NONE ? offset : ring->start;
    size_t first = find(ring, from);

    size_t count = 0;
    for (; first + count < ring->count && count < WIRE_OUTPUT_CHUNKS_MAX; count++) {
        const struct chunk *chunk = chunk_at(ring, first + count);
        if (chunk_end(chunk) - from > WIRE_OUTPUT_BYTES_MAX)
            break;
        ret_chunks[count] = (struct wire_chunk){chunk->stream, {chunk->data, chunk->length}};
    }

    *ret_output = (struct wire_output){.gap = gap,
                                       .offset = from,
                                       .sequence = ring->dropped + first + 1,
                                       .chunks = {ret_chunks, count}};
    return first + count == ring->count;
}
