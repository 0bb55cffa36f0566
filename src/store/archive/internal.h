/* What the files of this folder share. */
#pragma once

#include "store/archive.h"
#include "store/database.h"

/* Neither database's way to pass a list works in the other. So $1 is records of one width, end to
 * end, and this makes the table `records` (place, record) of them. $1 must not be empty. */
#define WITH_RECORDS(width)                                                                   \
    "WITH RECURSIVE places (place) AS (SELECT 0 UNION ALL SELECT place + 1 FROM places"       \
    " WHERE (place + 1) * " #width " < length(CAST($1 AS TEXT))),"                            \
    " records AS (SELECT place, substr(CAST($1 AS TEXT), place * " #width " + 1, " #width ")" \
    " AS record FROM places) "

#define RECORDS_BUFFER BUFFER_WITH_LIMIT(ARCHIVE_BATCH_MAX *(size_t)256)

struct archive_subject {
    char text[sizeof "archive:" + ID_TEXT_SIZE];
};

struct archive_subject archive_subject(const char *organisation);

int archive_transaction_begin(struct store *store, enum store_durability durability,
                              const char *organisation, struct transaction *ret_transaction,
                              struct error *error);

/* Inside a transaction on its organisation: removes an item, and releases its chunks. */
int archive_item_drop(struct store *store, const char *id, struct error *error);
