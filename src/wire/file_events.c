#include "wire/file_events.h"

#define NUMBER_MAX ((uint64_t)1 << 51)
#define TIME_MAX ((uint64_t)1 << 47)

#define WATCHER_ID(type) FIELD(type, watcher_id, TEXT, 1, WIRE_WATCHER_ID_MAX)
#define FLAG(type, member) FIELD(type, member, INTEGER, 0, 1)

/* clang-format off */
DEFINE_SCHEMA(root_schema, struct text_item,
    FIELD(struct text_item, text, PATH, 1, WIRE_TRACKED_ROOT_LENGTH_MAX));

DEFINE_SCHEMA(glob_schema, struct text_item,
    FIELD(struct text_item, text, TEXT, 1, WIRE_GLOB_LENGTH_MAX));

DEFINE_SHARED_SCHEMA(open_watcher_schema, struct wire_open_watcher,
    WATCHER_ID(struct wire_open_watcher),
    FIELD(struct wire_open_watcher, path, PATH, 1, WIRE_WATCHED_PATH_MAX),
    FIELD(struct wire_open_watcher, user, TEXT, 1, 256),
    FLAG(struct wire_open_watcher, recursive));

DEFINE_SHARED_SCHEMA(watcher_schema, struct wire_watcher,
    FLAG(struct wire_watcher, busy),
    FLAG(struct wire_watcher, is_new),
    FIELD(struct wire_watcher, root, PATH, 1, WIRE_WATCHED_PATH_MAX),
    FIELD(struct wire_watcher, last, INTEGER, 0, NUMBER_MAX));

DEFINE_SHARED_SCHEMA(read_watcher_schema, struct wire_read_watcher,
    WATCHER_ID(struct wire_read_watcher),
    FIELD(struct wire_read_watcher, after, INTEGER, 0, UINT64_MAX),
    FLAG(struct wire_read_watcher, wait));

DEFINE_SHARED_SCHEMA(close_watcher_schema, struct wire_close_watcher,
    WATCHER_ID(struct wire_close_watcher));

DEFINE_SCHEMA(file_event_schema, struct wire_file_event,
    FIELD(struct wire_file_event, kind, INTEGER, 0, FILE_EVENT_KINDS - 1),
    FIELD(struct wire_file_event, name, PATH, 0, WIRE_WATCHED_PATH_MAX));

DEFINE_SHARED_SCHEMA(file_events_schema, struct wire_file_events,
    FLAG(struct wire_file_events, lost),
    FIELD(struct wire_file_events, first, INTEGER, 1, NUMBER_MAX),
    FIELD_OF(struct wire_file_events, events, LIST, 0, WIRE_FILE_EVENTS_MAX, file_event_schema),
    FIELD(struct wire_file_events, end, INTEGER, 0, WATCHER_TOO_LARGE));

DEFINE_SHARED_SCHEMA(track_changes_schema, struct wire_track_changes,
    FLAG(struct wire_track_changes, enabled),
    FIELD(struct wire_track_changes, user, TEXT, 1, 256),
    FIELD_OF(struct wire_track_changes, roots, LIST, 0, WIRE_TRACKED_ROOTS_MAX, root_schema),
    FIELD_OF(struct wire_track_changes, includes, LIST, 0, WIRE_GLOBS_MAX, glob_schema),
    FIELD_OF(struct wire_track_changes, excludes, LIST, 0, WIRE_GLOBS_MAX, glob_schema));

DEFINE_SHARED_SCHEMA(list_changes_schema, struct wire_list_changes,
    FIELD(struct wire_list_changes, since, INTEGER, 0, INT64_MAX),
    FIELD(struct wire_list_changes, epoch, INTEGER, 0, UINT64_MAX),
    FIELD(struct wire_list_changes, after, INTEGER, 0, UINT64_MAX));

DEFINE_SCHEMA(change_schema, struct wire_change,
    FIELD(struct wire_change, root, INTEGER, 0, WIRE_TRACKED_ROOTS_MAX - 1),
    FIELD(struct wire_change, name, PATH, 0, WIRE_WATCHED_PATH_MAX),
    FIELD(struct wire_change, at, INTEGER, 0, TIME_MAX),
    FIELD(struct wire_change, kinds, INTEGER, 1, (1 << FILE_EVENT_KINDS) - 1));

DEFINE_SHARED_SCHEMA(changes_schema, struct wire_changes,
    FLAG(struct wire_changes, busy),
    FLAG(struct wire_changes, enabled),
    FIELD(struct wire_changes, observed_since, INTEGER, 0, TIME_MAX),
    FIELD(struct wire_changes, retained_since, INTEGER, 0, TIME_MAX),
    FIELD(struct wire_changes, epoch, INTEGER, 0, UINT64_MAX),
    FIELD(struct wire_changes, last, INTEGER, 0, NUMBER_MAX),
    FLAG(struct wire_changes, overflowed),
    FIELD_OF(struct wire_changes, roots, LIST, 0, WIRE_TRACKED_ROOTS_MAX, root_schema),
    FIELD_OF(struct wire_changes, changes, LIST, 0, WIRE_CHANGES_MAX, change_schema));
/* clang-format on */
