/* The messages about changes to a guest's files.
 *
 * A watcher keeps a numbered log of what happens in one folder, which the host reads from some
 * number on. The tracker, of which a guest has one, keeps only the latest change to each file.
 *
 * The agent works for a moment only on any request. A reply that says `busy` is to be asked for
 * again. Every request can be repeated safely. */
#pragma once

#include "wire/schema.h"

#define WIRE_WATCHER_ID_MAX 128
#define WIRE_WATCHED_PATH_MAX 4095
#define WIRE_FILE_EVENTS_MAX 1024
#define WIRE_TRACKED_ROOTS_MAX 16
#define WIRE_TRACKED_ROOT_LENGTH_MAX 512 /* each change is shown with its root */
#define WIRE_GLOBS_MAX 128
#define WIRE_GLOB_LENGTH_MAX 256
#define WIRE_CHANGES_MAX 10000

enum file_event_kind {
    FILE_CREATED, /* or moved here */
    FILE_MODIFIED,
    FILE_REMOVED,
    FILE_RENAMED, /* the name that it had */
    FILE_CHMOD,   /* its mode, owner, times or other attributes */
    FILE_EVENT_KINDS,
};

typedef WIRE_LIST(const char *) wire_paths;

/* Starts a watcher, unless there is one with this id, and replies WATCHER. A missing folder is
 * ERROR_NOT_FOUND; what is no folder, ERROR_INVALID; a tree that is too large, ERROR_PRECONDITION;
 * too many watchers, ERROR_BUSY. */
struct wire_open_watcher {
    const char *watcher_id;
    const char *path; /* relative to the user's home */
    const char *user;
    uint64_t recursive;
};

struct wire_watcher {
    uint64_t busy;
    uint64_t is_new;  /* it has never been read */
    const char *root; /* absolute, and without links */
    uint64_t last;    /* the number of the latest event, or 0 */
};

/* Asks for the events after the one with this number. With `wait`, the reply waits until there is
 * something to tell. ERROR_NOT_FOUND if there is no such watcher. */
#define WIRE_AFTER_LAST_READ UINT64_MAX /* for a reader that keeps no number */
struct wire_read_watcher {
    const char *watcher_id;
    uint64_t after;
    uint64_t wait;
};

struct wire_close_watcher {
    const char *watcher_id;
};

struct wire_file_event {
    uint64_t kind;    /* enum file_event_kind */
    const char *name; /* relative to the root, in any encoding; "" is the root itself */
};

enum watcher_end {
    WATCHER_GOES_ON,
    WATCHER_ROOT_GONE,
    WATCHER_TOO_LARGE, /* the tree has outgrown the guest's limit on folders */
};

struct wire_file_events {
    uint64_t lost;  /* some events before these are missing */
    uint64_t first; /* the first one's number, or what that would have been */
    WIRE_LIST(struct wire_file_event) events;
    uint64_t end; /* enum watcher_end; WATCHER_GOES_ON until these are the last */
};

/* Starts or stops the tracker, and replies CHANGES with no files. It starts afresh unless it runs
 * with the same settings. Stopping keeps what it has seen. The globs are those of
 * agent/path_glob.h. */
struct wire_track_changes {
    uint64_t enabled;
    const char *user;
    wire_paths roots;    /* relative to the user's home */
    wire_paths includes; /* none means all */
    wire_paths excludes;
};

/* Asks for the changes that are no older than `since`, and have a number above `after`. If `epoch`
 * is neither 0 nor the tracker's, `after` counts as 0 and the reply has `overflowed`. */
struct wire_list_changes {
    uint64_t since; /* wall clock, milliseconds */
    uint64_t epoch;
    uint64_t after;
};

struct wire_change {
    uint64_t root; /* an index */
    const char *name;
    uint64_t at;    /* wall clock, milliseconds */
    uint64_t kinds; /* 1 << enum file_event_kind, for each that was seen */
};

struct wire_changes {
    uint64_t busy;
    uint64_t enabled;
    uint64_t observed_since; /* this and the next are 0 if it never ran */
    uint64_t retained_since;
    uint64_t epoch;
    uint64_t last; /* the number of the latest change */
    uint64_t overflowed;
    wire_paths roots;
    WIRE_LIST(struct wire_change) changes; /* oldest first */
};

extern const struct schema open_watcher_schema;
extern const struct schema watcher_schema;
extern const struct schema read_watcher_schema;
extern const struct schema close_watcher_schema;
extern const struct schema file_events_schema;
extern const struct schema track_changes_schema;
extern const struct schema list_changes_schema;
extern const struct schema changes_schema;
