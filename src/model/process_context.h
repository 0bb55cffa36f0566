/* As whom, where and with which variables something is done in a guest. It is made in layers, of
 * which later ones win: the template's, the sandbox's and the request's. */
#pragma once

#include "base/text_list.h"

/* It owns its members. Zeroed, it can be cleared, and is ready for its first layer. */
struct process_context {
    char *user;                   /* a name or a number, perhaps with ":group" */
    char *directory;              /* absolute, or relative to the user's home; "" is the home */
    struct text_list environment; /* for SPAWN, as it is */
};

/* Each argument may be NULL. A relative directory is taken from the one so far. */
void process_context_add(struct process_context *context, const char *user, const char *directory,
                         const struct text_list *environment);

void process_context_clear(struct process_context *context);
DEFINE_AUTO_VALUE(struct process_context, process_context_clear)
