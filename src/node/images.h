/* The blobs from which new VMs are made: the guest's kernel, and the seed template. */
#pragma once

#include "node/stock.h"

#define KERNEL_RELEASE_SIZE 72

struct guest_kernel {
    char release[KERNEL_RELEASE_SIZE];
    struct digest image;
    struct digest initramfs; /* the modules that booting needs, the agent and its tool */
    struct digest modules;   /* a disk with all the others */
};

struct images {
    struct guest_kernel kernel;
    struct template_release seed;
};

int images_provide(const struct node_settings *settings, const struct blobs *blobs, int cancel_fd,
                   struct images *ret_images, struct error *error);

/* Returns whether images_provide() would need no build. */
int images_are_built(const struct node_settings *settings, struct error *error);

/* Appends the files as they are: the first an archive, and the others as a new archive's /init and
 * /tool. A guest boots without a tool, which may be NULL. */
int initramfs_assemble(const char *modules_archive, const char *agent, const char *tool,
                       struct buffer *initramfs, struct error *error);
