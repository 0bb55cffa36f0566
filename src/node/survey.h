/* What this host can do and what it lacks, for `berth doctor`. It changes nothing, and works beside
 * a running server. */
#pragma once

#include "node/node.h"

enum finding_level {
    FINDING_GOOD,
    FINDING_WEAK,   /* sandboxes run, but something is slower or less safe */
    FINDING_BROKEN, /* the server would not start */
};

/* `text` is one or two sentences, with the fix if one is needed. */
typedef void finding_callback(void *context, enum finding_level level, const char *topic,
                              const char *text);

/* Here the data directory need not exist. */
void node_survey(const struct node_settings *settings, finding_callback *report, void *context);
