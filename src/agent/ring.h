/* A process's recent output: a queue of chunks that never change, addressed by offset. No I/O.
 *
 * An offset counts the bytes of both streams since the process started. Chunks are numbered from 1.
 * The ring has no capacity of its own: its owner adds at one end and trims the other. Memory is
 * measured as cost, which is bytes plus an overhead for each chunk, so that a process that prints a
 * byte at a time is bounded like any other. Zeroed, a ring is empty. */
#pragma once

#include "wire/message.h"

#define CHUNK_SIZE_MAX (64 * KIB)
#define CHUNK_OVERHEAD ((size_t)64) /* its header, its slot and the allocator's share */

struct chunk {
    uint64_t offset; /* set by ring_append() */
    uint32_t length;
    enum output_stream stream;
    uint8_t data[];
};

struct ring {
    struct chunk **slots; /* circular */
    size_t slot_count;
    size_t first;
    size_t count;
    uint64_t dropped; /* how many chunks came before the first */
    uint64_t start;   /* the oldest offset that is kept */
    uint64_t end;     /* the offset of the next byte */
};

/* Room for the caller to fill, so that output is not copied on its way in. The caller may lower
 * `length` afterwards. Release it with free() or ring_append(). */
struct chunk *chunk_new(enum output_stream stream, size_t length);

/* Takes over the chunk. An empty one is dropped. */
void ring_append(struct ring *ring, struct chunk *chunk);

size_t ring_cost(const struct ring *ring);

/* The cost of the chunks that hold anything at or after `offset`. */
size_t ring_cost_from(const struct ring *ring, uint64_t offset);

/* Drops the oldest chunks until the cost is at most `capacity`, but none that holds anything at or
 * after `keep_from`. */
void ring_trim(struct ring *ring, size_t capacity, uint64_t keep_from);

/* Drops every chunk and frees all memory. Offsets and numbers carry on. */
void ring_drop_all(struct ring *ring);

/* GAP_NONE if a chunk starts at `offset`, or the next one will. */
enum output_gap ring_check_offset(const struct ring *ring, uint64_t offset);

/* Fills in an OUTPUT, except for its status, with as many chunks as it may carry: from `offset`, or
 * from the oldest after a gap. Its list is put in `ret_chunks`, and points into the ring until that
 * is next trimmed. Returns whether it reaches the ring's end. */
bool ring_read(const struct ring *ring, uint64_t offset,
               struct wire_chunk ret_chunks[WIRE_OUTPUT_CHUNKS_MAX],
               struct wire_output *ret_output);
