/* Content that comes compressed. It is inflated here, where a bomb fills only the guest's disk. */
#include <zlib.h>

#include "base/file.h"
#include "tool/tool.h"

#define BLOCK_SIZE (64 * KIB)
#define GZIP_ONLY (MAX_WBITS + 16)

DEFINE_AUTO_VALUE(z_stream, inflateEnd)

/* Takes all of the stream's input. *is_whole is whether a member has just ended; more may follow.
 */
static int inflate_into(z_stream *stream, int fd, bool *is_whole, struct error *error) {
    uint8_t block[BLOCK_SIZE];
    do {
        if (*is_whole)
            inflateReset(stream);
        stream->next_out = block;
        stream->avail_out = sizeof block;

        int result = inflate(stream, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return error_set(error, ERROR_INVALID, "the content is not valid gzip: %s",
                             stream->msg ?: zError(result));
        *is_whole = result == Z_STREAM_END;
        TRY(file_write_all(fd, block, sizeof block - stream->avail_out, error));
    } while (stream->avail_in > 0 || (stream->avail_out == 0 && !*is_whole));
    return 0;
}

int gzip_receive_file(int fd, struct error *error) {
    AUTO(inflateEnd) z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_ONLY) != Z_OK)
        return error_set(error, ERROR_UNAVAILABLE, "there is no memory to inflate it");

    uint8_t block[BLOCK_SIZE];
    bool is_whole = false;
    for (int length; (length = TRY(host_read(block, sizeof block, error))) > 0;) {
        stream.next_in = block;
        stream.avail_in = (unsigned)length;
        TRY(inflate_into(&stream, fd, &is_whole, error));
    }

    TRY(host_confirm_end(error));
    return is_whole ? 0 : error_set(error, ERROR_INVALID, "the content's gzip is cut short");
}
