/* Searches among sandboxes and snapshots. Nothing here owns memory. */
#pragma once

#include <jansson.h>

#include "model/snapshot.h"

/* Where a sandbox stands in the order of age. */
struct sandbox_position {
    int64_t created_at;
    struct sandbox_id id;
};

enum search_states {
    SEARCH_ANY_STATE,
    SEARCH_RUNNING, /* sandbox_state_leads_to_running() */
    SEARCH_AT_REST, /* the others */
};

/* Zeroed, it finds all sandboxes, newest first, but for those that are being created or deleted. */
struct sandbox_search {
    enum search_states states;
    json_t *metadata;            /* entries that must all be in metadata_as_texts() */
    const char *template_name;   /* that its reference starts with */
    const char *template;        /* the whole reference */
    struct snapshot_id snapshot; /* that it started from */
    int64_t created_from;        /* on the wall clock, inclusive */
    bool oldest_first;
    struct sandbox_position after; /* the end of the page before */
};

/* Checks all but the times. */
bool sandbox_search_admits(const struct sandbox_search *search, const struct sandbox *sandbox);

/* Zeroed, it finds all listed snapshots that were made, newest first. */
struct snapshot_search {
    struct sandbox_id sandbox; /* which need not exist any more */
    struct snapshot_id id;     /* in place of the labels */
    const char *label_from;    /* both or neither, inclusive */
    const char *label_to;
    struct snapshot_id after;
};
