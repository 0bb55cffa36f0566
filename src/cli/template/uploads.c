#include "cli/template/uploads.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/settings.h"
#include "cli/template/progress.h"
#include "cli/template/routes.h"

/* The server puts a blob on stable storage before it answers. */
#define SILENCE_MAX (5 * MINUTE)

static void hold(struct uploads *uploads, int fd) {
    uploads->files = memory_resize(uploads->files, uploads->file_count + 1, sizeof(int));
    uploads->files[uploads->file_count++] = fd;
}

int uploads_write(struct uploads *uploads, const void *bytes, size_t length, struct error *error) {
    struct piece *piece = &uploads->spooling;
    const char *folder = settings_variable("TMPDIR") ?: "/var/tmp";
    if (piece->fd == 0) {
        AUTO_FREE char *path = text_format("%s/berth-XXXXXX", folder);
        int fd = mkostemp(path, O_CLOEXEC);
        if (fd < 0)
            return error_system(error, "cannot make a file in %s; set TMPDIR", folder);
        unlink(path);
        hold(uploads, piece->fd = fd);
    }

    TRY(error_wrap(
        file_write_at(piece->fd, bytes, length, piece->offset + (off_t)piece->size, error), error,
        "a temporary file in %s, which TMPDIR can move", folder));
    digest_stream_add(&uploads->digest, bytes, length);
    piece->size += length;
    return 0;
}

struct piece uploads_finish_piece(struct uploads *uploads) {
    struct piece piece = uploads->spooling;
    piece.digest = digest_stream_finish(&uploads->digest);
    uploads->spooling = (struct piece){.fd = piece.fd, .offset = piece.offset + (off_t)piece.size};
    return piece;
}

int uploads_adopt(struct uploads *uploads, int fd, struct piece *ret_piece, struct error *error) {
    hold(uploads, fd);
    *ret_piece = (struct piece){.fd = fd};

    AUTO(digest_stream_clear) struct digest_stream digest = {0};
    uint8_t block[64 * KIB];
    for (ssize_t length; (length = TEMP_FAILURE_RETRY(read(fd, block, sizeof block))) != 0;) {
        if (length < 0)
            return error_system(error, "cannot read it");
        digest_stream_add(&digest, block, (size_t)length);
        ret_piece->size += (uint64_t)length;
    }
    ret_piece->digest = digest_stream_finish(&digest);
    return 0;
}

void uploads_add(struct uploads *uploads, const struct piece *piece, const char *label) {
    uploads->items = memory_resize(uploads->items, uploads->count + 1, sizeof *uploads->items);
    uploads->items[uploads->count++] = (struct upload){*piece, text_duplicate(label)};
}

struct sending {
    const struct piece *piece;
    struct progress progress;
};

static int produce(void *context, void *ret_bytes, size_t size, struct error *error) {
    struct sending *sending = context;
    uint64_t sent = sending->progress.done;
    size_t length = MIN(size, sending->piece->size - sent);
    TRY(file_read_at(sending->piece->fd, ret_bytes, length, sending->piece->offset + (off_t)sent,
                     error));
    progress_advance(&sending->progress, length);
    return (int)length;
}

static int try_send(const struct upload *upload, struct remote *remote,
                    struct client_reply *ret_reply, struct error *error) {
    AUTO_FREE char *url =
        text_format("%s" BLOBS_ROUTE "/%s", remote->endpoints.api, upload->piece.digest.text);
    AUTO(text_list_clear) struct text_list headers = {0};
    text_list_add(&headers, "Content-Type: application/octet-stream");
    TRY(client_add_bearer(&headers, remote->token, error));

    struct client_request request = {
        .method = "GET",
        .url = url,
        .headers = headers,
        .deadline = DEADLINE_NEVER,
        .silence = SILENCE_MAX * deadline_scale(),
        .cancel_fd = remote->cancel_fd,
    };
    TRY(client_perform(remote->client, &request, ret_reply, error));
    if (ret_reply->status != 404)
        return ret_reply->status == 200 ? 0 : remote_refusal(ret_reply, error);

    struct sending sending = {&upload->piece, progress_begin(upload->label, upload->piece.size)};
    const struct client_upload body = {(int64_t)upload->piece.size, produce, &sending};
    request.method = "PUT";
    request.upload = &body;
    client_reply_clear(ret_reply);
    int result = client_perform(remote->client, &request, ret_reply, error);
    progress_end(&sending.progress);
    TRY(result);
    return ret_reply->status / 100 == 2 ? 0 : remote_refusal(ret_reply, error);
}

static int send_one(const struct upload *upload, struct remote *remote, struct error *error) {
    for (struct retry retry = {0};;) {
        AUTO(client_reply_clear) struct client_reply reply = {0};
        if (try_send(upload, remote, &reply, error) >= 0)
            return 0;
        TRY(remote_pause_before_retry(remote, &retry, reply.retry_after, error));
    }
}

int uploads_send(const struct uploads *uploads, struct remote *remote, struct error *error) {
    for (size_t i = 0; i < uploads->count; i++)
        TRY(error_wrap(send_one(&uploads->items[i], remote, error), error, "uploading %s",
                       uploads->items[i].label));
    return 0;
}

void uploads_clear(struct uploads *uploads) {
    for (size_t i = 0; i < uploads->count; i++)
        free(uploads->items[i].label);
    for (size_t i = 0; i < uploads->file_count; i++)
        close(uploads->files[i]);
    free(uploads->items);
    free(uploads->files);
    digest_stream_clear(&uploads->digest);
    *uploads = (struct uploads){0};
}
