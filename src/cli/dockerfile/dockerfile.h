/* From a Dockerfile to a recipe; docs/dockerfiles.md says what each instruction becomes.
 *
 * Most variables are left for the server to expand, since only it knows those of an image. FROM and
 * the paths in the context are needed here, and so can use only what the Dockerfile itself sets. */
#pragma once

#include "base/json.h"

struct dockerfile_options {
    const char *name;   /* for messages */
    const char *target; /* a stage; NULL for the last */

    /* "NAME=value", each name once */
    struct text_list arguments;
};

/* Steps that copy from the context get `local_paths`, as template/local_files.h wants them. A line
 * is added to `notes` for what has no effect. An error names the file and the line. */
int dockerfile_translate(const char *text, const struct dockerfile_options *options,
                         json_t **ret_recipe, struct text_list *notes, struct error *error);
