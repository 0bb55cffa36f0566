/* Whether a file is as the template has it.
 *
 * Type, mode and owner count for every file, and extended attributes for regular files and folders.
 * So do a link's target, a device's number, and a regular file's time of modification and content.
 * A folder's times do not: they change with what it holds. Nothing here follows a link. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "wire/message.h"

/* A larger file that was opened for writing is taken to have changed, unread. */
#define COMPARE_SIZE_MAX (256 * MIB)

#define FINGERPRINT_START UINT64_C(0xcbf29ce484222325)

/* One name in a folder. */
struct specimen {
    int folder; /* borrowed; negative if there is no such folder */
    const char *name;
    struct stat status; /* zeroed if there is no such file */
};

int specimen_take(int folder, const char *name, struct specimen *ret_specimen, struct error *error);

/* Opens a regular file or a folder for reading. Negative if that fails, or it is neither. */
int specimen_open(const struct specimen *specimen);

struct wire_file specimen_describe(const struct specimen *specimen);

/* It includes the time of the inode's last change, which no program can set. */
uint64_t specimen_fingerprint(const struct specimen *specimen);

/* Adds bytes to a fingerprint. This guards against accident only, as does the whole agent. */
uint64_t fingerprint_mix(uint64_t fingerprint, const void *bytes, size_t length);

enum verdict {
    VERDICT_SAME,
    VERDICT_DIFFERENT,
    VERDICT_PENDING, /* only the content can tell: call comparison_continue() */
};

struct comparison {
    int before;
    int now;
    off_t offset;
};

#define COMPARISON_NONE ((struct comparison){.before = -1, .now = -1})

/* `comparison` starts as COMPARISON_NONE, and is that again after any verdict but PENDING. What
 * cannot be read is different. */
enum verdict comparison_begin(struct comparison *comparison, const struct specimen *before,
                              const struct specimen *now);
enum verdict comparison_continue(struct comparison *comparison);
bool comparison_is_pending(const struct comparison *comparison);
void comparison_clear(struct comparison *comparison);
