/* Streaming to and from a sandbox's files. A transfer is tried once: its source may be a pipe. */
#pragma once

#include "base/tar.h"
#include "cli/client/remote.h"

struct remote_file {
    struct remote *remote;
    struct sandbox_id sandbox;
    const char *user; /* may be NULL */
    const char *path;
};

enum file_presence {
    FILE_IS_MISSING,
    FILE_IS_FOLDER, /* or a link to one */
    FILE_IS_OTHER,
};

/* Returns an enum file_presence. If it is missing, `error` says so. */
int remote_file_examine(const struct remote_file *file, struct error *error);

/* The bytes of a descriptor, as they are: one file's, or with `as_tar`, an archive's. */
int remote_file_send(const struct remote_file *file, bool as_tar, int input, struct error *error);
int remote_file_receive(const struct remote_file *file, bool as_tar, int output,
                        struct error *error);

/* Packs something of this machine's, and has it unpacked in the folder `file`. */
int remote_file_send_tree(const struct remote_file *file, const struct tar_packing *packing,
                          struct error *error);

/* Has `file` packed, and unpacks it here. */
int remote_file_receive_tree(const struct remote_file *file, const struct tar_unpacking *unpacking,
                             struct error *error);
