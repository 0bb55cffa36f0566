#include "blob/checksum.h"

#include <endian.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define BLOCK_SIZE (4 * KIB)
#define READ_SIZE (64 * BLOCK_SIZE)

DEFINE_AUTO_POINTER(XXH3_state_t, XXH3_freeState)

static void add_number(XXH3_state_t *state, off_t number) {
    uint64_t bytes = htole64((uint64_t)number);
    XXH3_128bits_update(state, &bytes, sizeof bytes);
}

static void add_blocks(XXH3_state_t *state, const uint8_t *bytes, size_t length, off_t offset) {
    static const uint8_t zeros[BLOCK_SIZE];
    for (size_t at = 0; at < length; at += BLOCK_SIZE) {
        size_t size = MIN(BLOCK_SIZE, length - at);
        if (memcmp(bytes + at, zeros, size) != 0) {
            add_number(state, offset + (off_t)at);
            XXH3_128bits_update(state, bytes + at, size);
        }
    }
}

static int add_file(XXH3_state_t *state, int fd, struct error *error) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return error_system(error, "cannot examine it");
    add_number(state, status.st_size);

    AUTO_FREE uint8_t *bytes = memory_resize(NULL, READ_SIZE, 1);
    for (off_t at = 0, end = 0; TRY(file_next_extent(fd, &at, &end, error));) {
        /* A filesystem's own blocks may be smaller than ours. */
        at -= at % (off_t)BLOCK_SIZE;
        end = MIN(roundup(end, (off_t)BLOCK_SIZE), status.st_size);
        if (end <= at)
            return error_set(error, ERROR_INTERNAL, "it grew while it was being read");

        while (at < end) {
            size_t length = MIN(READ_SIZE, (size_t)(end - at));
            TRY(file_read_at(fd, bytes, length, at, error));
            add_blocks(state, bytes, length, at);
            at += (off_t)length;
        }
    }
    return 0;
}

int checksum_of_file(int directory, const char *path, struct checksum *ret_checksum,
                     struct error *error) {
    AUTO_CLOSE int fd = TRY(file_open(directory, path, O_RDONLY, error));
    AUTO(XXH3_freeState) XXH3_state_t *state = XXH3_createState();
    if (!state)
        abort();
    XXH3_128bits_reset(state);
    TRY(error_wrap(add_file(state, fd, error), error, "reading %s", path));

    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits_digest(state));
    hex_encode(sum.digest, sizeof sum.digest, ret_checksum->text);
    return 0;
}
