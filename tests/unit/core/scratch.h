/* A folder of its own for each test, as its state. */
#pragma once

#include "base/file.h"
#include "base/text.h"

static inline int scratch_make(void **state) {
    *state = text_duplicate("/var/tmp/berth-unit-XXXXXX");
    return mkdtemp(*state) ? 0 : -1;
}

static inline int scratch_remove(void **state) {
    AUTO_FREE char *path = *state;
    return file_remove_tree(AT_FDCWD, path, NULL);
}

#define SCRATCH_TEST(name) cmocka_unit_test_setup_teardown(name, scratch_make, scratch_remove)
