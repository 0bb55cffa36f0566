/* What someone who mistyped a word may have meant. */
#pragma once

#include "base/macros.h"

/* Start it as {.typed = word}. */
struct suggestion {
    const char *typed;
    char best[64]; /* empty while nothing is near enough */
    unsigned distance;
};

/* Case, dashes in front, and "_" for "-" make no difference. Of equals, the first is kept. */
void suggestion_consider(struct suggestion *suggestion, const char *candidate);

/* The same for a candidate that is only another name for `meant`. */
void suggestion_consider_as(struct suggestion *suggestion, const char *candidate,
                            const char *meant);

/* ` (did you mean "PREFIXbest"?)`, or "". Allocated. */
char *suggestion_phrase(const struct suggestion *suggestion, const char *prefix);
