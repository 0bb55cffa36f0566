/* Trees as tar archives, over libarchive: for berth-guest-tool and the CLI, and never the server.
 *
 * Modes, times of modification and both kinds of link are kept. Owners are not: what is unpacked
 * belongs to whoever unpacks it. Names are bytes, in any encoding. Memory does not grow with the
 * size of the files. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct tar_packing {
    const char *path; /* a file or a folder; followed if it is a link, unlike those inside */
    const char *name; /* what the archive calls it, such as "." */

    /* If set, FIFOs, devices and sockets are left out and told to it. Otherwise only sockets are
     * left out, for which tar has no type. */
    void (*on_skipped)(const char *name);

    bool spares_cache; /* large files go as base/bulk.h says */
};

/* After a failure the archive has no end, and stops in the middle of any file that it was in. */
int tar_pack(const struct tar_packing *packing, int output, struct error *error);

/* Whatever the archive says, nothing outside `folder` is written:
 *
 *   - a name that is absolute or has a ".." is refused, and so is such a target of a hard link;
 *   - each folder on the way is opened by itself, and refused if it is a link, whether the archive
 *     made that link or it was there before;
 *   - a file is made anew and renamed into place, so it replaces a link of either kind and does not
 *     write through it. An archive that is cut short leaves no part of a file;
 *   - no device or FIFO is made. */
struct tar_unpacking {
    int folder;
    bool folder_is_new; /* only then does it get the mode and the time of the entry "." */

    /* Keeps setuid, setgid and sticky bits, and accepts gzip and zstd. */
    bool trusted;

    bool spares_cache; /* large files go as base/bulk.h says */

    /* If set, the archive must be one regular file, which gets this name instead of its own. */
    const char *only_file;

    /* If set, FIFOs and devices are left out and told to it. Otherwise they are refused. */
    void (*on_skipped)(const char *name);
};

/* Stops reading at the archive's end. Input that ends between two entries looks whole, so the
 * caller must know by other means that it was. A bad archive is ERROR_INVALID. */
int tar_unpack(const struct tar_unpacking *unpacking, int input, struct error *error);
