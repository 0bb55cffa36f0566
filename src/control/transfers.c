/* Uploads and downloads, of which the server holds one message at a time. */
#include "base/memory.h"
#include "control/tool_runs.h"

#define TO_THE_END "9223372036854775807" /* the largest length that a file can have */

struct transfer {
    struct guest_stream *stream;
    int client_socket;
    struct buffer gathered;
};

static int begin(const struct file_access *access, const char *const *arguments,
                 struct transfer **ret_transfer, struct error *error) {
    struct guest_stream *stream = NULL;
    TRY(file_path_check("path", arguments[1], error));
    TRY(tool_run_begin(access, &(struct tool_run){.arguments = arguments}, &stream, error));

    *ret_transfer = NEW(struct transfer);
    **ret_transfer =
        (struct transfer){stream, access->client_socket, BUFFER_WITH_LIMIT(WIRE_TRANSFER_MAX)};
    return 0;
}

int control_begin_file_download(const struct file_access *access, const char *path,
                                enum transfer_form form, struct transfer **ret_transfer,
                                struct error *error) {
    return begin(access,
                 form == TRANSFER_TAR ? TOOL_ARGUMENTS("pack", path)
                                      : TOOL_ARGUMENTS("read", path, "0", TO_THE_END),
                 ret_transfer, error);
}

int control_begin_file_upload(const struct file_access *access, const char *path,
                              enum transfer_form form, bool parents, struct transfer **ret_transfer,
                              struct error *error) {
    const char *command = form == TRANSFER_TAR ? "unpack" : "put";
    return begin(access, TOOL_ARGUMENTS(command, path, tool_flag(parents)), ret_transfer, error);
}

int transfer_read(struct transfer *transfer, struct wire_bytes *ret_bytes, struct error *error) {
    return tool_run_explain(guest_stream_read(transfer->stream, transfer->client_socket,
                                              deadline_in(TRANSFER_PATIENCE), ret_bytes, error),
                            error);
}

int transfer_flush(struct transfer *transfer, struct error *error) {
    struct buffer *gathered = &transfer->gathered;
    int result = tool_feed(transfer->stream, gathered->data, gathered->length,
                           transfer->client_socket, deadline_in(TRANSFER_PATIENCE), error);
    buffer_reset(gathered);
    return tool_run_explain(result, error);
}

int transfer_write(struct transfer *transfer, const void *bytes, size_t length,
                   struct error *error) {
    struct buffer *gathered = &transfer->gathered;
    for (size_t done = 0; done < length;) {
        size_t step = MIN(length - done, gathered->limit - gathered->length);
        buffer_append(gathered, (const uint8_t *)bytes + done, step);
        done += step;
        if (gathered->length == gathered->limit)
            TRY(transfer_flush(transfer, error));
    }
    return 0;
}

int transfer_finish(struct transfer *transfer, struct error *error) {
    TRY(transfer_flush(transfer, error));
    return tool_run_explain(tool_finish(transfer->stream, NULL, transfer->client_socket,
                                        deadline_in(TRANSFER_PATIENCE), error),
                            error);
}

void transfer_free(struct transfer *transfer) {
    if (!transfer)
        return;

    guest_stream_free(transfer->stream);
    buffer_clear(&transfer->gathered);
    free(transfer);
}
