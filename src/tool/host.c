#include <poll.h>

#include "base/file.h"
#include "tool/tool.h"
#include "wire/tool.h"

#define BLOCK_SIZE (64 * KIB)

/* The agent shuts its side of the report's socket before it closes a stream that was given up. */
int host_confirm_end(struct error *error) {
    struct pollfd report = {.fd = WIRE_TOOL_REPORT_FD, .events = POLLIN};
    if (poll(&report, 1, 0) != 0)
        return error_set(error, ERROR_INTERRUPTED, "the host gave the transfer up");
    return 0;
}

static int read_block(uint8_t ret_block[BLOCK_SIZE], struct error *error) {
    ssize_t length = TEMP_FAILURE_RETRY(read(STDIN_FILENO, ret_block, BLOCK_SIZE));
    return length < 0 ? error_system(error, "cannot read from the host") : (int)length;
}

int host_read_all(struct buffer *input, struct error *error) {
    uint8_t block[BLOCK_SIZE];
    for (int length; (length = TRY(read_block(block, error))) > 0;) {
        buffer_append(input, block, (size_t)length);
        if (input->failed)
            return error_set(error, ERROR_INVALID, "the input is over %zu bytes", input->limit);
    }
    return host_confirm_end(error);
}

int host_skip_rest(struct error *error) {
    uint8_t block[BLOCK_SIZE];
    while (TRY(read_block(block, error)) > 0)
        continue;
    return host_confirm_end(error);
}

int host_write(const void *bytes, size_t length, struct error *error) {
    return error_wrap(file_write_all(STDOUT_FILENO, bytes, length, error), error,
                      "answering the host");
}
