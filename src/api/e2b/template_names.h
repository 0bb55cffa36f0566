/* What E2B's clients mean by a template, a tag and a build.
 *
 * A template's id is its name. An installation is one team, so a team's prefix says nothing. E2B's
 * tag "default" is Berth's "latest", and a build's id is the UUID in Berth's. */
#pragma once

#include "control/templates.h"

#define E2B_BASE_TEMPLATE "base"
#define E2B_INTERPRETER_TEMPLATE "code-interpreter-v1"

/* Reads "[TEAM/]NAME[:TAG]", or "NAME@sha256:DIGEST". It looks nothing up. */
int e2b_template_parse(const char *given, struct template_reference *ret_reference,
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

/* These lend their results. With no build, the id is the nil UUID. */
const char *e2b_tag_to_berth(const char *tag);
const char *e2b_tag_of(const char *tag);
const char *e2b_build_id_of(const struct build_id *id);

/* Anything but a UUID is ERROR_NOT_FOUND, as an unknown one would be. */
int e2b_build_id_parse(const char *text, struct build_id *ret_id, struct error *error);
