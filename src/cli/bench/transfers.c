/* The throughput of files and of a command's output. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "cli/bench/bench.h"

#define FILE_NAME "berth-bench.data"
#define SILENCE_MAX (2 * MINUTE)

/* The file repeats one random block. Its size is prime, so that a misplaced piece shows. */
#define BLOCK_SIZE ((size_t)1048573)

enum file_measure {
    UPLOAD,
    DOWNLOAD
};

struct file_cursor {
    const uint8_t *block;
    uint64_t offset;
};

static uint64_t size_of(const struct bench *bench) {
    return (uint64_t)bench->settings->transfer_mib * MIB;
}

static double megabytes_a_second(const struct bench *bench, double milliseconds) {
    return (double)size_of(bench) / 1e3 / milliseconds;
}

static int check_size(const struct bench *bench, uint64_t size, struct error *error) {
    if (size != size_of(bench))
        return error_set(error, ERROR_PROTOCOL, "%" PRIu64 " bytes came, and not %" PRIu64, size,
                         size_of(bench));
    return 0;
}

/* Gives the file's next bytes, and shortens *length if they reach the block's end. */
static const uint8_t *advance(struct file_cursor *cursor, size_t *length) {
    size_t at = cursor->offset % BLOCK_SIZE;
    *length = MIN(*length, BLOCK_SIZE - at);
    cursor->offset += *length;
    return cursor->block + at;
}

static int produce(void *cursor, void *ret_bytes, size_t size, struct error *error) {
    (void)error;
    const uint8_t *piece = advance(cursor, &size);
    memcpy(ret_bytes, piece, size);
    return (int)size;
}

static int compare(void *cursor, const void *bytes, size_t length, struct error *error) {
    for (size_t done = 0, step; done < length; done += step) {
        step = length - done;
        const uint8_t *piece = advance(cursor, &step);
        if (memcmp((const uint8_t *)bytes + done, piece, step) != 0)
            return error_set(error, ERROR_PROTOCOL, "the file came back changed");
    }
    return 0;
}

static int move_file(const struct bench *bench, const struct sandbox_id *sandbox,
                     const uint8_t *block, bool sends, struct error *error) {
    const struct remote *remote = &bench->remote;
    AUTO_FREE char *url = text_format("%s/v1/sandboxes/%s/files?path=" FILE_NAME,
                                      remote->endpoints.api, sandbox->text);
    AUTO(text_list_clear) struct text_list headers = {0};
    TRY(client_add_bearer(&headers, remote->token, error));

    struct file_cursor cursor = {block, 0};
    const struct client_upload upload = {(int64_t)size_of(bench), produce, &cursor};
    const struct client_request request = {
        .method = sends ? "PUT" : "GET",
        .url = url,
        .headers = headers,
        .upload = sends ? &upload : NULL,
        .deadline = DEADLINE_NEVER,
        .silence = SILENCE_MAX * deadline_scale(),
        .cancel_fd = remote->cancel_fd,
        .consume = sends ? NULL : compare,
        .context = &cursor,
    };
    AUTO(client_reply_clear) struct client_reply reply = {0};
    TRY(client_perform(remote->client, &request, &reply, error));
    return reply.status == 200 ? check_size(bench, cursor.offset, error)
                               : remote_refusal(&reply, error);
}

static bool time_file(struct bench *bench, const struct sandbox_id *sandbox, const uint8_t *block,
                      enum file_measure measure, struct series *series) {
    struct error failure;
    double began = bench_now();
    int result = move_file(bench, sandbox, block, measure == UPLOAD, &failure);
    double rate = megabytes_a_second(bench, bench_now() - began);
    return bench_record(bench, &series[measure], result, rate, &failure);
}

int bench_files(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                struct error *error) {
    (void)error;
    AUTO_FREE uint8_t *block = NEW_ARRAY(uint8_t, BLOCK_SIZE);
    for (unsigned i = 0; i < bench->settings->transfers && bench_goes_on(bench); i++) {
        random_fill(block, BLOCK_SIZE);
        if (time_file(bench, sandbox, block, UPLOAD, series))
            time_file(bench, sandbox, block, DOWNLOAD, series);
    }
    return 0;
}

int bench_stream(struct bench *bench, const struct sandbox_id *sandbox, struct series *series,
                 struct error *error) {
    AUTO_FREE char *count = text_format("count=%u", bench->settings->transfer_mib);
    const char *const words[] = {"dd", "if=/dev/zero", "bs=1048576", count, NULL};

    for (unsigned i = 0; i < bench->settings->transfers && bench_goes_on(bench); i++) {
        struct bench_exit ended;
        double began = bench_now();
        int result = bench_run(&bench->remote, sandbox, words, &ended, error);
        if (result >= 0)
            result = check_size(bench, ended.output, error);
        bench_record(bench, series, result, megabytes_a_second(bench, ended.at - began), error);
    }
    return 0;
}
