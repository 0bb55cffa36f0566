/* Starting a template's apps in a guest that has just booted. Each is an ordinary process, whose id
 * is "app-" and its name. */
#pragma once

#include "model/image_config.h"

/* Whoever is waiting for a long piece of work. */
struct observer {
    void (*log)(void *context, const char *line); /* printable, with no newline; may be NULL */
    void *context;
    int cancel_fd; /* the work ends with ERROR_INTERRUPTED once it is readable; may be -1 */
};

#define NO_OBSERVER ((struct observer){.cancel_fd = -1})

/* Starts them in order, each once the one before is ready or has been given up on. An app that is
 * required and does not get ready is ERROR_PRECONDITION, with the end of its output; with
 * `carry_on`, the others are still started first. */
int apps_start(const char *vm, const struct image_config *config, bool carry_on,
               const struct observer *observer, struct error *error);
