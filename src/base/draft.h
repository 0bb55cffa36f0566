/* A file that is written under a hidden name, and gets its real one only when it is whole. Nothing
 * that was there is opened or followed. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define DRAFT_PREFIX ".berth-draft-"

struct draft_name {
    char text[sizeof DRAFT_PREFIX + 16];
};

struct draft {
    int folder; /* borrowed */
    int fd;     /* open for reading and writing */
    struct draft_name name;
};

#define DRAFT_EMPTY ((struct draft){.folder = -1, .fd = -1})

/* One that nobody can guess. */
struct draft_name draft_name_generate(void);

/* The umask applies to `mode`. */
int draft_begin(int folder, mode_t mode, struct draft *ret_draft, struct error *error);

/* Takes the place of whatever has that name in the same folder, unless that is a folder. */
int draft_commit(struct draft *draft, const char *name, struct error *error);

/* Closes it, and removes it unless it was committed. */
void draft_discard(struct draft *draft);
DEFINE_AUTO_VALUE(struct draft, draft_discard)
