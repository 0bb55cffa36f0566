#include "gateway/byte_queue.h"

#include <string.h>

#include "base/memory.h"

#define BLOCK_SIZE (16 * KIB)

struct byte_block {
    struct byte_block *next;
    size_t start;
    size_t end;
    uint8_t bytes[];
};

void byte_queue_add(struct byte_queue *queue, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        if (!queue->last || queue->last->end == BLOCK_SIZE) {
            struct byte_block *block = memory_resize(NULL, 1, sizeof *block + BLOCK_SIZE);
            *block = (struct byte_block){0};
            *(queue->last ? &queue->last->next : &queue->first) = block;
            queue->last = block;
        }

        size_t part = MIN(length - done, BLOCK_SIZE - queue->last->end);
        memcpy(queue->last->bytes + queue->last->end, (const uint8_t *)bytes + done, part);
        queue->last->end += part;
        done += part;
    }
    queue->length += length;
}

size_t byte_queue_take(struct byte_queue *queue, uint8_t *ret_bytes, size_t most) {
    size_t done = 0;
    while (queue->first && done < most) {
        struct byte_block *block = queue->first;
        size_t part = MIN(most - done, block->end - block->start);
        if (ret_bytes)
            memcpy(ret_bytes + done, block->bytes + block->start, part);
        block->start += part;
        done += part;

        if (block->start == block->end) {
            queue->first = block->next;
            free(block);
        }
    }
    if (!queue->first)
        queue->last = NULL;
    queue->length -= done;
    return done;
}
