/* What the index says of an item of the archive; see blob/archive.h. */
#pragma once

#include "model/organisation_id.h"

#define ARCHIVE_NAME_MAX 160
#define ARCHIVE_NOTE_MAX 1023
#define ARCHIVE_NEEDS_MAX 16

/* Each upload has a new one, so it stands for exactly one content. */
DEFINE_ID(archive_item_id, "")

struct archive_item {
    struct archive_item_id id;
    struct organisation_id organisation;
    char name[ARCHIVE_NAME_MAX + 1];
    char note[ARCHIVE_NOTE_MAX + 1];
    uint64_t bytes;  /* that its files take on a disk, at most */
    bool is_doubted; /* a fetch found it damaged */
};

struct archive_items {
    struct archive_item items[ARCHIVE_NEEDS_MAX];
    size_t count;
};
