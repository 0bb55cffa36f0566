/* Checksums that find damage in stored files. They are no defence against whoever can write there.
 */
#pragma once

#include "base/error.h"

/* XXH3's 128 bits, as lowercase hex. */
struct checksum {
    char text[33];
};

/* Covers the file's length, and the place and content of each block that is not all zeros. So it
 * costs what the file holds, and stays the same if a copy fills holes or makes new ones. */
int checksum_of_file(int directory, const char *path, struct checksum *ret_checksum,
                     struct error *error);
