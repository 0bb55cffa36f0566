/* The ways in which files get into a root (see root.h) and out of it. They need no mounts. */
#pragma once

#include "tool/build/entries.h"
#include "wire/build.h"

/* Applies an OCI layer: a tar, plain or compressed with gzip or zstd. Its whiteouts remove what was
 * there before it. `digest` is that of the input, and `diff_id` what the plain tar's must be. */
int layer_apply(int input, const char *digest, const char *diff_id, room_maker *make_room,
                struct error *error);

/* Makes the root what an overlay of the folder `upper` on it would show. */
int upper_apply(const char *upper, room_maker *make_room, struct error *error);

/* Does a BUILD_COPY. `owner` is NULL if it names none. `scratch` is a folder outside the root. */
int copy_in(int input, const struct wire_build *job, const struct owner *owner, const char *scratch,
            struct error *error);

/* Writes an archive for that. Unlike the others, it lets the kernel follow links, so the root must
 * be this process's own. */
int copy_out(wire_texts patterns, int output, struct error *error);
