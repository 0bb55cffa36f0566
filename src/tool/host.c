#include <assert.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/bulk.h"
#include "base/file.h"
#include "tool/tool.h"
#include "wire/tool.h"
#include "wire/transfer.h"

#define BLOCK_SIZE (64 * KIB)

/* The agent shuts its side of the report's socket before it closes a stream that was given up. */
int host_confirm_end(struct error *error) {
    struct pollfd report = {.fd = WIRE_TOOL_REPORT_FD, .events = POLLIN};
    if (poll(&report, 1, 0) != 0)
        return error_set(error, ERROR_INTERRUPTED, "the host gave the transfer up");
    return 0;
}

int host_read(uint8_t *ret_bytes, size_t most, struct error *error) {
    ssize_t length = TEMP_FAILURE_RETRY(read(STDIN_FILENO, ret_bytes, most));
    return length < 0 ? error_system(error, "cannot read from the host") : (int)length;
}

int host_read_all(struct buffer *input, struct error *error) {
    uint8_t block[BLOCK_SIZE];
    for (int length; (length = TRY(host_read(block, sizeof block, error))) > 0;) {
        buffer_append(input, block, (size_t)length);
        if (input->failed)
            return error_set(error, ERROR_INVALID, "the input is over %zu bytes", input->limit);
    }
    return host_confirm_end(error);
}

int host_skip_rest(struct error *error) {
    uint8_t block[BLOCK_SIZE];
    while (TRY(host_read(block, sizeof block, error)) > 0)
        continue;
    return host_confirm_end(error);
}

int host_write(const void *bytes, size_t length, struct error *error) {
    return error_wrap(file_write_all(STDOUT_FILENO, bytes, length, error), error,
                      "answering the host");
}

/* Returns fewer than a block's bytes only at the end. */
static int fill_block(uint8_t *block, struct error *error) {
    size_t filled = 0;
    for (ssize_t step = 1; step > 0 && filled < BULK_BLOCK_SIZE; filled += (size_t)step) {
        step = TEMP_FAILURE_RETRY(read(STDIN_FILENO, block + filled, BULK_BLOCK_SIZE - filled));
        if (step < 0)
            return error_system(error, "cannot read from the host");
    }
    return (int)filled;
}

int host_receive_file(int fd, struct error *error) {
    TRY(file_pour(STDIN_FILENO, fd, BULK_FILE_SIZE_MIN, error));
    if (lseek(fd, 0, SEEK_CUR) >= (off_t)BULK_FILE_SIZE_MIN) {
        AUTO(bulk_end) struct bulk bulk = {0};
        TRY(bulk_begin(fd, &bulk, error));
        for (int length; (length = TRY(fill_block(bulk.blocks[0], error))) > 0;)
            TRY(bulk_write(&bulk, bulk.blocks[0], (size_t)length, error));
    }
    return host_confirm_end(error);
}

/* The pipe gets the pages themselves, which must stay as they are until the agent has read them. */
static int lend_block(const uint8_t *block, size_t length, struct error *error) {
    for (size_t done = 0; done < length;) {
        struct iovec rest = {(void *)(block + done), length - done};
        ssize_t step = TEMP_FAILURE_RETRY(vmsplice(STDOUT_FILENO, &rest, 1, 0));
        if (step <= 0)
            return error_system(error, "cannot answer the host");
        done += (size_t)step;
    }
    return 0;
}

int host_send_file(int fd, uint64_t most, struct error *error) {
    struct stat status;
    if (fstat(fd, &status) < 0 || MIN((uint64_t)status.st_size, most) < BULK_FILE_SIZE_MIN)
        return file_pour(fd, STDOUT_FILENO, most, error);

    /* Once all of one block is in the pipe, none of the other can be. A short block gives no such
     * promise, so whatever follows it is copied. */
    static_assert(WIRE_TRANSFER_MAX <= BULK_BLOCK_SIZE, "the agent's pipes hold at most a block");
    AUTO(bulk_end) struct bulk bulk = {0};
    TRY(bulk_begin(fd, &bulk, error));
    for (size_t turn = 0, length = BULK_BLOCK_SIZE; length == BULK_BLOCK_SIZE; turn ^= 1) {
        length = (size_t)TRY(bulk_read(&bulk, bulk.blocks[turn], most, error));
        TRY(lend_block(bulk.blocks[turn], length, error));
        most -= length;
    }
    bulk_end(&bulk);
    return file_pour(fd, STDOUT_FILENO, most, error);
}
