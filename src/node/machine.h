/* What a VM is made of, and what it ran on: all that must be the same to restore a snapshot of it.
 * It is kept as machine.json beside each base and in each sandbox's folder. */
#pragma once

#include "base/file.h"
#include "model/volume.h"
#include "node/images.h"
#include "vmm/runtime.h"

struct machine {
    char runtime[RUNTIME_NAME_SIZE];
    char accelerator[RUNTIME_NAME_SIZE];
    char version[VMM_VERSION_SIZE];
    char cpu[CPU_IDENTITY_SIZE];
    char host_kernel[KERNEL_RELEASE_SIZE];
    bool network;

    struct resources resources;
    char volumes[VOLUME_MOUNTS_MAX + 1]; /* a letter for each one's drive: "w" or "r" */
    struct guest_kernel kernel;
    struct digest root;
    struct digest manifest;  /* of the release whose apps it runs; may be empty */
    struct digest authority; /* the one that its guest was told to trust */

    struct base_id base; /* whose memory it maps; empty if it was booted */
};

int machine_write(int folder, const struct machine *machine, enum file_durability durability,
                  struct error *error);
int machine_read(int directory, const char *folder, struct machine *ret_machine,
                 struct error *error);
int machine_remove(const char *folder, struct error *error); /* durably */

/* Whether they are the same in all but `base`. With `any_size`, their resources, roots and
 * volumes may differ too: they are then of one generation. */
bool machine_matches(const struct machine *a, const struct machine *b, bool any_size);

/* The same for all machines of one generation. */
struct digest machine_generation(const struct machine *machine);
