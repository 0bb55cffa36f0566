/* What the files of this folder share. */
#pragma once

#include "base/thread.h"
#include "node/vmms.h"
#include "vmm/vm.h"

/* All but the two tables are fixed once node_prepare() has returned. */
struct node {
    struct node_settings settings;
    int folder; /* the data directory; holds its lock */
    struct host host;
    struct blobs blobs;
    struct images images;
    struct vmms vmms;
    const struct vmm *vmm; /* for new VMs */
    bool prepared;

    struct bases *bases;
    struct residents *residents;
};

/* ---- home.c: a folder with a disk and a machine.json, in which a VM can run ---- */

#define SANDBOXES_FOLDER "sandboxes"
#define BASES_FOLDER "bases"

struct home {
    char *name;
    char *path;
    char *disk;
    char *vm;
    char *saved;
};

struct home home_at(const struct node *node, const char *parent, const char *name);
void home_clear(struct home *home);
DEFINE_AUTO_VALUE(struct home, home_clear)

/* The machine that a new VM of this template and size is. */
struct machine machine_for(const struct node *node, const struct digest *root,
                           struct resources resources);

/* Boots the machine, or restores it from the folder `saved` if that is not NULL. */
int home_start_vm(const struct node *node, const struct home *home, const struct vmm *vmm,
                  const struct machine *machine, const char *saved, struct vm **ret_vm,
                  struct error *error);
int home_end_vm(const struct node *node, const struct home *home, struct error *error);
int home_remove(const struct node *node, const struct home *home, struct error *error);

/* Puts the files directly in a folder, and the folder's own name, on stable storage. */
int folder_flush(const char *path, struct error *error);

/* Visits them all, even if it fails for some. */
int for_each_sandbox(struct node *node,
                     int (*visit)(struct node *, const struct sandbox_id *, struct error *),
                     struct error *error);

/* ---- start.c ---- */

/* Empties the home, and restores the template in it; leaves nothing if it fails. */
int home_create(struct node *node, const struct home *home, const struct template_release *release,
                struct resources resources, struct error *error);

/* ---- suspend.c ---- */

/* Once a guest runs, its disk moves on and the snapshot no longer fits it. So this comes first, and
 * is durable. */
int snapshot_discard(const struct home *home, struct error *error);
