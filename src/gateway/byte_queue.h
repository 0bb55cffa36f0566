/* Bytes in first-in, first-out order. Unlike a buffer it gives memory back as it drains, which
 * matters where many queues share one allowance. Zeroed, it is empty. */
#pragma once

#include "base/macros.h"

struct byte_queue {
    struct byte_block *first;
    struct byte_block *last;
    size_t length;
};

void byte_queue_add(struct byte_queue *queue, const void *bytes, size_t length);

/* Removes up to `most` bytes, and returns how many. With `ret_bytes` NULL they are dropped. */
size_t byte_queue_take(struct byte_queue *queue, uint8_t *ret_bytes, size_t most);
