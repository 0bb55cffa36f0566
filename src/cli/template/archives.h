/* What the users of libarchive in this folder share. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/macros.h"

DEFINE_AUTO_POINTER(struct archive, archive_free)
DEFINE_AUTO_POINTER(struct archive_entry, archive_entry_free)

static inline const char *archive_problem(struct archive *archive) {
    return archive_error_string(archive) ?: "it is damaged";
}
