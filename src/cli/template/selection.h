/* The files of a context that one copy step takes. */
#pragma once

#include "cli/template/context.h"

#define SELECTION_FILES_MAX 1000000

/* A folder comes before what it holds. Zeroed, it is empty. */
struct selection {
    struct text_list paths; /* in the context, with no link before the last name */
    struct text_list names; /* in the step's archive */
    size_t source_count;    /* how many of those are at its top */
};

/* Adds what a source names, less what .dockerignore leaves out. A link is followed if it is the
 * source, and taken as a link if it is inside one. Wildcards may match nothing, but any other
 * source must exist. */
int selection_add(struct selection *selection, const struct context *context, const char *source,
                  struct error *error);

void selection_clear(struct selection *selection);
DEFINE_AUTO_VALUE(struct selection, selection_clear)
