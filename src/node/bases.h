/* Bases: templates that were booted at some size and saved, for sandboxes to be restored from.
 *
 * A base never changes, and its id is never used again. After an upgrade of the VMM, a kernel or
 * the agent no new machine matches the old ones, so a new generation is made. A base stays as long
 * as a sandbox or a snapshot names it; of the others, only the most recently used few stay, and
 * the latest of each built release that has a tag. */
#pragma once

#include "model/catalog.h"
#include "node/apps.h"
#include "node/internal.h"

struct base;

/* What making one takes besides its machine. */
struct base_plan {
    const struct image_config *config;
    struct observer observer;
};

/* Reads those on disk, and removes any that a dead server left half-made. */
int bases_open(struct node *node, struct bases **ret_bases, struct error *error);
void bases_free(struct bases *bases);

/* Finds the base that matches `machine`, and sets machine->base. If there is none it is made, once,
 * however many ask meanwhile; if its maker is canceled, one of those takes over. It cannot be
 * collected until it is released. */
int base_acquire(struct bases *bases, const struct base_plan *plan, struct machine *machine,
                 struct base **ret_base, struct error *error);
void base_release(struct base *base);
DEFINE_AUTO_POINTER(struct base, base_release)

/* The one with that id, held as by base_acquire(); or NULL. */
struct base *base_hold(struct bases *bases, const struct base_id *id);

/* Puts a whole and durable base from another host in place, and holds it. There must be none with
 * its id. It serves new sandboxes too, if it matches them. */
int base_adopt(struct bases *bases, const struct base_id *id, const struct home *draft,
               struct base **ret_base, struct error *error);

/* Gives the ids of up to `most` that are like `machine` but for their size, and their number. */
size_t bases_list_like(struct bases *bases, const struct machine *machine, struct base_id *ret_ids,
                       size_t most);

/* Removes a release's bases, unless anything uses or names one. Returns whether none is left. */
int bases_evict(struct bases *bases, const struct digest *release, struct error *error);

/* manifest_check(), but a base is read again only if its files have changed since. One that is
 * damaged is put out of use. */
int base_check(struct bases *bases, const struct base_id *id, struct error *error);

/* Tells how restoring it went. A base from an earlier server that fails before it has ever worked
 * is put out of use. Returns whether it failed and is out of use: trying again makes a new one. */
bool base_judge(struct base *base, int result, const struct error *error);

void bases_collect(struct bases *bases);

/* Tells the next collection which releases there still are, and which of those have tags. */
void bases_review(struct bases *bases, const struct text_list *releases,
                  const struct text_list *tagged);

/* Lists the bases that are like `machine` but for their size. */
void bases_describe(struct bases *bases, const struct machine *machine,
                    struct release_facts *facts);

/* Boots and saves `machine` in `home`. Only when all is durable does it get its machine.json. */
int base_make(const struct node *node, const struct home *home, const struct base_plan *plan,
              const struct machine *machine, struct error *error);

/* Fills in all but the size of its machine. */
int base_measure(const struct node *node, const struct base_id *id, struct base_facts *facts,
                 struct error *error);
