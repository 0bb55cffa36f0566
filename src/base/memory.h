/* Allocation. Every size that a client or a guest can influence is bounded before it gets here, and
 * Linux reports a real shortage by killing a process, so these abort rather than return NULL. */
#pragma once

#include "base/macros.h"

/* `count` zeroed objects. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

#define NEW(type) ((type *)memory_new(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_new(count, sizeof(type)))
