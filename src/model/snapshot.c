#include "model/snapshot.h"

#include "base/text.h"
#include "model/field.h"

#define INTERVAL_MAX (365 * DAY)
#define RETAINED_MAX 1000

static const char *const states[SNAPSHOT_STATE_COUNT] = {
    [SNAPSHOT_CREATING] = "creating",
    [SNAPSHOT_READY] = "ready",
    [SNAPSHOT_FAILED] = "failed",
    [SNAPSHOT_DELETED] = "deleted",
};

static const char *const tiers[SNAPSHOT_TIER_COUNT] = {
    [SNAPSHOT_MANUAL] = "manual",
    [SNAPSHOT_PERIODIC] = "periodic",
    [SNAPSHOT_CHECKPOINT] = "checkpoint",
    [SNAPSHOT_FORK] = "fork",
};

void snapshot_page_clear(struct snapshot_page *page) {
    free(page->items);
    *page = (struct snapshot_page){0};
}

int snapshot_label_check(const char *label, struct error *error) {
    char printable[SNAPSHOT_LABEL_MAX + 1];
    if (!*label || !text_copy(printable, sizeof printable, label))
        return field_invalid(error, "label", "must be 1 to %d bytes", SNAPSHOT_LABEL_MAX);

    text_make_printable(printable);
    if (!text_equal(printable, label))
        return field_invalid(error, "label", "must have no control characters");
    if (text_after(label, "snap_") || text_equal(label, CHECKPOINT_LABEL) ||
        text_equal(label, "template"))
        return field_invalid(error, "label",
                             "may not start with \"snap_\", or be \"" CHECKPOINT_LABEL
                             "\" or \"template\": those name other things");
    return 0;
}

int snapshot_schedule_check(const struct snapshot_schedule *schedule, struct error *error) {
    if (schedule->interval < SECOND || schedule->interval > INTERVAL_MAX)
        return field_invalid(error, "interval", "must be from 1s to 365d");
    if (schedule->retain < 1 || schedule->retain > RETAINED_MAX)
        return field_invalid(error, "retain", "must be from 1 to %d", RETAINED_MAX);
    return 0;
}

const char *snapshot_state_name(enum snapshot_state state) {
    return states[state];
}

bool snapshot_state_parse(const char *name, enum snapshot_state *ret_state) {
    *ret_state = text_index(name, states, SNAPSHOT_STATE_COUNT);
    return *ret_state < SNAPSHOT_STATE_COUNT;
}

const char *snapshot_tier_name(enum snapshot_tier tier) {
    return tiers[tier];
}

bool snapshot_tier_parse(const char *name, enum snapshot_tier *ret_tier) {
    *ret_tier = text_index(name, tiers, SNAPSHOT_TIER_COUNT);
    return *ret_tier < SNAPSHOT_TIER_COUNT;
}
