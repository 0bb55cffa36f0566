/* A snapshot: a sandbox's memory and disk at one moment. It outlives the sandbox. */
#pragma once

#include "model/sandbox.h"

#define SNAPSHOT_LABEL_MAX 128

/* The label of what :checkpoint takes, by which :rollback finds it. */
#define CHECKPOINT_LABEL "checkpoint"

enum snapshot_state {
    SNAPSHOT_CREATING,
    SNAPSHOT_READY,
    SNAPSHOT_FAILED,  /* it was never made, or was found damaged */
    SNAPSHOT_DELETED, /* gone for clients; its files stay while an operation needs them */
    SNAPSHOT_STATE_COUNT,
};

enum snapshot_tier {
    SNAPSHOT_MANUAL,
    SNAPSHOT_PERIODIC,   /* the oldest make way for new ones */
    SNAPSHOT_CHECKPOINT, /* unlisted; it goes with the next one, or with its sandbox */
    SNAPSHOT_FORK,       /* unlisted; it goes when the children run */
    SNAPSHOT_TIER_COUNT,
};

/* It owns no memory. */
struct snapshot {
    struct snapshot_id id;
    struct organisation_id organisation;
    struct sandbox_id sandbox;
    enum snapshot_state state;
    enum snapshot_tier tier;
    char label[SNAPSHOT_LABEL_MAX + 1]; /* may be empty */
    int64_t created_at;

    char template[TEMPLATE_REFERENCE_MAX + 1];
    struct template_release release; /* empty until its sandbox has been placed */
    struct resources resources;      /* as requested: 0 for a default */

    uint64_t size_bytes; /* 0 unless it was made */
    bool clean;          /* the guest flushed its disk first */
    char failure_reason[ERROR_MESSAGE_SIZE];
};

struct snapshot_page {
    struct snapshot *items;
    size_t count;
    bool more;
};

void snapshot_page_clear(struct snapshot_page *page);
DEFINE_AUTO_VALUE(struct snapshot_page, snapshot_page_clear)

/* A label is printable, and cannot be taken for an id or for CHECKPOINT_LABEL. */
int snapshot_label_check(const char *label, struct error *error);

const char *snapshot_state_name(enum snapshot_state state);
bool snapshot_state_parse(const char *name, enum snapshot_state *ret_state);
const char *snapshot_tier_name(enum snapshot_tier tier);
bool snapshot_tier_parse(const char *name, enum snapshot_tier *ret_tier);
