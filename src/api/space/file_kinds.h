/* What the API calls the things that happen to a file. */
#pragma once

#include "wire/file_events.h"

static inline const char *file_event_kind_name(uint64_t kind) {
    static const char *const names[FILE_EVENT_KINDS] = {
        [FILE_CREATED] = "created", [FILE_MODIFIED] = "modified", [FILE_REMOVED] = "removed",
        [FILE_RENAMED] = "renamed", [FILE_CHMOD] = "chmod",
    };
    return names[kind];
}
