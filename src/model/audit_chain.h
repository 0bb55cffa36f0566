/* A sandbox's audit trail.
 *
 * Theory of operation
 *
 * Each kind of record forms a chain of its own, with a bound of its own, so that a guest's flood of
 * refused requests can push out only other egress records. A record's hash covers the hash before
 * it. The hashes are plain, so any client can check them.
 *
 * A trail's head says where each chain starts and ends, and is sealed with the installation's key.
 * Trimming moves a start. Whoever has only the database can compute new hashes, but no new seal. */
#pragma once

#include <jansson.h>

#include "base/crypto.h"
#include "model/audit.h"
#include "model/id.h"

/* A record in its place in a chain. */
struct audit_entry {
    int64_t position; /* orders the entries of all kinds; not hashed */
    struct sandbox_id sandbox;
    enum audit_kind kind;
    int64_t number; /* within its chain, from 1 */
    int64_t time;
    char *event;            /* a JSON object; owned */
    struct digest previous; /* empty in a chain's first entry */
    struct digest hash;
};

/* What it counts for against a bound: about the size of its JSON. */
size_t audit_entry_size(const struct audit_entry *entry);

/* The record as clients get it. */
json_t *audit_entry_to_json(const struct audit_entry *entry);

/* SHA-256 of all its members but "hash", in the canonical form of RFC 8785. */
struct digest audit_hash(const json_t *record);

/* The records that are kept are those from `trimmed` + 1 to `last`. */
struct audit_chain {
    int64_t trimmed;
    struct digest trimmed_hash;
    int64_t last;
    struct digest last_hash;
    int64_t bytes; /* of those that are kept */
};

struct audit_head {
    struct audit_chain chains[AUDIT_KIND_COUNT];
    bool authentic; /* false for good once it has been found missing, or with a wrong seal */
};

json_t *audit_head_to_json(const struct audit_head *head);
bool audit_head_from_json(const json_t *object, struct audit_head *ret_head);

/* Some records, and the head as it was when they were read. */
struct audit_page {
    struct audit_head head;
    struct audit_entry *items;
    size_t count;
    bool more;
};

void audit_page_clear(struct audit_page *page);
DEFINE_AUTO_VALUE(struct audit_page, audit_page_clear)

/* ---- Verifying a trail as a client reads it, while it may grow and be trimmed ----
 *
 * Give each record in order with its page's head, and finish with the last page's. Both functions
 * fail with ERROR_PROTOCOL, naming the record; the verifier can go on after that. */

struct audit_verifier {
    struct sandbox_id sandbox; /* the rest starts zeroed */
    struct audit_link {
        int64_t number;
        struct digest hash;
    } seen[AUDIT_KIND_COUNT];
};

int audit_verify_record(struct audit_verifier *verifier, const struct audit_head *head,
                        const json_t *record, struct error *error);
int audit_verify_end(const struct audit_verifier *verifier, const struct audit_head *head,
                     struct error *error);
