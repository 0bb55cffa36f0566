/* Completion for shells. Their scripts know no verb: they hand the line to this program, which
 * answers from its tables. Neither side evaluates the line or a name. */
#pragma once

#include "cli/verbs.h"

#define COMPLETION_ARGUMENT "__complete"

/* ---- completion.c ---- */

/* The arguments are the line up to the cursor, and from bash, the end of it that a match replaces.
 *
 * The first line printed is "words", "stems" if no space is to follow a match, "files" or
 * "folders". Each other is a match: for bash as it must be typed, and otherwise bare, with a tab
 * and a description. Returns the exit status. */
int completion_answer(char *const *arguments);

/* ---- live_names.c ---- */

/* Adds what the server has of a kind such as "SANDBOX" to `names`, as keys with descriptions for
 * values. `flags` say where the server is, and `sandbox`, which may be NULL, whose processes or
 * sessions are meant. If the server is slow or absent, or the kind unknown, it adds nothing. */
void live_names_add(const char *kind, const char *typed, char *const *flags, const char *sandbox,
                    json_t *names);
