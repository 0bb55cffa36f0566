/* The files that a sandbox has added, changed and removed since its template or a snapshot.
 *
 * The server never reads a guest's disk, so this is the guest's own account: checked for its form,
 * but no evidence against a guest whose root means to hide something. */
#pragma once

#include "control/control.h"

#define DIFF_FROM_TEMPLATE "template"

enum change {
    CHANGE_ADDED,
    CHANGE_CHANGED,
    CHANGE_REMOVED,
};

struct difference {
    enum change change;
    char *path;            /* plain (wire/path.h), but in any encoding */
    struct wire_file file; /* as it is, or as it was before it was removed */
    bool truncated;        /* a folder that is too deep to enter */
};

struct diff_page {
    struct difference *items;
    size_t count;
    char *reached; /* where the next page starts, or NULL; even an empty page can have one */
};

void diff_page_clear(struct diff_page *page);
DEFINE_AUTO_VALUE(struct diff_page, diff_page_clear)

/* Finds the snapshot that `from` names, by id or label; ERROR_PRECONDITION unless it is ready. For
 * DIFF_FROM_TEMPLATE the id is empty. */
int control_find_baseline(struct control *control, const struct sandbox_id *id, const char *from,
                          struct snapshot_id *ret_baseline, struct error *error);

/* In the order of wire/path.h, from just after `after`, which is "" at first. `limit` is at
 * least 1. It counts as access, so the sandbox must be running or be one that access wakes. */
int control_diff(struct control *control, const struct sandbox_id *id,
                 const struct snapshot_id *baseline, const char *after, size_t limit,
                 struct diff_page *ret_page, struct error *error);
