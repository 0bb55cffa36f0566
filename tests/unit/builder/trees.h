/* Archives and trees for the tests of what a builder does to a root.
 *
 * Both are written as words: "a/" is a folder, "a=text" a file, "a>target" a link and "a&other" a
 * hard link. Each test runs in an empty root, beside which is the folder "../outside". */
#pragma once

#include "runtime/checks.h"
#include "tool/build/files.h"

int root_enter(void **state);
int root_leave(void **state);
#define ROOT_TEST(name) cmocka_unit_test_setup_teardown(name, root_enter, root_leave)

/* Returns a file with such a tar, whose entries are this user's. `filter` is libarchive's name for
 * a compression, and `adjust` may change each entry. Both may be NULL. */
int tar_of(const char *words, const char *filter, void (*adjust)(struct archive_entry *));

/* Applies them as a plain layer. */
int try_layer(const char *words, struct error *error);
#define APPLY(words) MUST(try_layer(words, &error))

/* The words are in the order of their names. A file with several names is empty under all but one.
 */
void assert_tree(const char *folder, const char *words);

struct stat status_of(const char *path);

int run_layer_tests(void);
int run_copy_tests(void);
