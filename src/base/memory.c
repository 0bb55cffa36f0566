#include "base/memory.h"

#include <stdio.h>

static void *require(void *memory) {
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_new(size_t count, size_t size) {
    return require(calloc(MAX(count, 1), size));
}

void *memory_resize(void *memory, size_t count, size_t size) {
    return require(reallocarray(memory, MAX(count, 1), size));
}
