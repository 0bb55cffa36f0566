/* What E2B's clients mean by a template, a tag and a build.
 *
 * A template's id is its name. The key says whose it is, so a team's prefix says nothing. E2B's
 * tag "default" is Berth's "latest", and a build's id is the UUID in Berth's. */
#pragma once

#include "control/templates.h"
#include "model/build_job.h"
#include "model/place.h"

#define E2B_BASE_TEMPLATE "base"
#define E2B_INTERPRETER_TEMPLATE "code-interpreter-v1"

/* Reads "[TEAM/]NAME[:TAG]", or "NAME@sha256:DIGEST". It looks nothing up. */
int e2b_template_parse(const char *given, struct template_reference *ret_reference,
                       struct error *error);

/* The same where a tag would mean nothing, and is ERROR_INVALID. */
int e2b_template_name_parse(const char *given, struct template_reference *ret_reference,
                            struct error *error);

/* Appends an array of at least `least` tags, in Berth's form. */
int e2b_tags_parse(const struct place *array, size_t least, struct text_list *tags,
                   struct error *error);

struct e2b_template {
    char reference[TEMPLATE_REFERENCE_MAX + 1]; /* for a create or a recipe */
    struct template_reference parts;            /* of that */
    struct tag_record tag;
    struct resources size; /* of its sandboxes; a member is 0 where Berth's default holds */
};

/* For a create's `templateID`, in which a build's id may stand for a tag. Until "base" is built it
 * is the seed, and the interpreter's is ERROR_PRECONDITION, which says how to build it. Anything
 * else that names no release is ERROR_NOT_FOUND. It only reads. */
int e2b_resolve_template(struct control *control, const char *given,
                         struct e2b_template *ret_template, struct error *error);

/* For the routes that describe a template, which need not have a release. `ret_template` starts
 * zeroed. */
int e2b_find_template(struct control *control, const char *given, struct template *ret_template,
                      struct error *error);

/* These lend their results. With no build, the id is the nil UUID. */
const char *e2b_tag_of(const char *tag);
const char *e2b_build_id_of(const struct build_id *id);
const char *e2b_build_status_of(enum build_state state);

/* Anything but a UUID is ERROR_NOT_FOUND, as an unknown one would be. */
int e2b_build_id_parse(const char *text, struct build_id *ret_id, struct error *error);
