/* The drives that a home's VM has for volumes. node/volumes.h has the theory. */
#pragma once

#include "node/internal.h"

#define VOLUME_DISK "disk"
#define VOLUME_CLEAN_MARK "clean"

/* Both do nothing for a home without `mounts`. */
void drives_describe(const struct home *home, struct machine *machine);
int drives_link(const struct home *home, struct error *error);

int drives_copy_links(const struct home *from, const struct home *to, struct error *error);

int drives_make_placeholders(const struct home *home, const struct machine *machine,
                             struct error *error);
int drives_remove(const struct home *home, struct error *error);

/* For a VM that is about to start: a writable one no longer counts as archived.
 * `paths` owns what `ret_disks` points to. */
int drives_find(const struct home *home, const struct machine *machine, struct text_list *paths,
                struct volume_disks *ret_disks, struct error *error);

/* Has the home's guest, which must be thawed, mount its volumes. */
int drives_mount(const struct home *home, struct error *error);

/* Runs a verb of the tool's "volume" command in that guest. `argument` may be NULL. */
int drives_run(const struct home *home, size_t drive, const char *verb, const char *argument,
               struct error *error);
