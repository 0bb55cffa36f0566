/* What a build shows on standard error. A pipe gets whole lines and nothing else; a terminal also
 * gets a bar for each upload, and headings in bold. */
#pragma once

#include <stdio.h>

#include "base/clock.h"

/* Of one upload. */
struct progress {
    uint64_t size;
    uint64_t done;
    struct deadline next_drawing;
};

struct progress progress_begin(const char *label, uint64_t size);
void progress_advance(struct progress *progress, uint64_t bytes);
void progress_end(const struct progress *progress);

/* Whoever wrote the line, it cannot drive the terminal or start another. */
void progress_print_line(const char *line, FILE *stream);
