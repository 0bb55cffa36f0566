/* Bases: templates that were booted at some size and saved, for sandboxes to be restored from.
 *
 * A base never changes, and its id is never used again. After an upgrade of the VMM, a kernel or
 * the agent no new machine matches the old ones, so a new generation is made. A base stays as long
 * as a sandbox or a snapshot names it; of the others, only the most recently used few stay. */
#pragma once

#include "node/internal.h"

struct base;

/* Reads those on disk, and removes any that a dead server left half-made. */
int bases_open(struct node *node, struct bases **ret_bases, struct error *error);
void bases_free(struct bases *bases);

/* Finds the base that matches `machine`, and sets machine->base. If there is none it is made, once,
 * however many ask meanwhile. It cannot be collected until it is released. */
int base_acquire(struct bases *bases, struct machine *machine, const char *user,
                 struct base **ret_base, struct error *error);
void base_release(struct base *base);
DEFINE_AUTO_POINTER(struct base, base_release)

/* manifest_check(), but a base is read again only if its files have changed since. One that is
 * damaged is put out of use. */
int base_check(struct bases *bases, const struct base_id *id, struct error *error);

/* Tells how restoring it went. A base from an earlier server that fails before it has ever worked
 * is put out of use. Returns whether it failed and is out of use: trying again makes a new one. */
bool base_report(struct base *base, bool worked);

void bases_collect(struct bases *bases);

/* Boots and saves `machine` in `home`. Only when all is durable does it get its machine.json. */
int base_make(const struct node *node, const struct home *home, const struct machine *machine,
              const char *user, struct error *error);
