/* Handlers for the blobs that builds are made from. */
#include "api/admin/admin.h"
#include "base/text.h"
#include "control/builds.h"
#include "model/field.h"

#define PIECE_PATIENCE MINUTE
#define UPLOAD_PATIENCE (6 * HOUR)

static int parse_digest(const struct api_call *call, struct digest *ret_digest,
                        struct error *error) {
    const char *text = api_call_parameter(call, 0);
    text = text_after(text, "sha256:") ?: text;
    if (!hex_is_valid(text, sizeof ret_digest->text - 1))
        return field_invalid(error, "sha256", "must be 64 lowercase hex digits");
    text_copy(ret_digest->text, sizeof ret_digest->text, text);
    return 0;
}

static int reply_blob(struct api_call *call, int status, const struct digest *digest, uint64_t size,
                      struct error *error) {
    return api_reply(
        call, status,
        json_pack("{s:s, s:I}", "sha256", digest->text, "size_bytes", (json_int_t)size), error);
}

int admin_get_blob(struct api_call *call, struct error *error) {
    struct digest digest;
    uint64_t size = 0;
    TRY(parse_digest(call, &digest, error));
    if (!TRY(control_find_blob(call->control, &digest, &size, error)))
        return error_set(error, ERROR_NOT_FOUND, "there is no blob %s", digest.text);
    return reply_blob(call, 200, &digest, size, error);
}

/* Returns whether there is one. */
static int read_piece(struct api_call *call, struct deadline end, struct reader *ret_piece,
                      struct error *error) {
    int result = http_read_body_piece(call->exchange, ret_piece,
                                      deadline_earlier(end, deadline_in(PIECE_PATIENCE)), error);
    if (result < 0)
        call->refusal_status = http_read_error_status(error);
    return result;
}

int admin_receive_blob(struct api_call *call, struct digest *digest, uint64_t *ret_size,
                       struct error *error) {
    AUTO(upload_free) struct upload *upload = NULL;
    int64_t announced = http_body_length(call->exchange);
    TRY(control_begin_upload(call->control, (uint64_t)MAX(announced, 0), &upload, error));

    struct deadline end = deadline_in(UPLOAD_PATIENCE);
    uint64_t size = 0;
    for (struct reader piece; TRY(read_piece(call, end, &piece, error)); size += piece.length)
        TRY(upload_append(upload, piece.data, piece.length, error));

    if (!*digest->text)
        *digest = upload_digest(upload);
    *ret_size = size;
    return upload_finish(upload, digest, error);
}

int admin_put_blob(struct api_call *call, struct error *error) {
    struct digest digest;
    uint64_t size = 0;
    TRY(parse_digest(call, &digest, error));
    TRY(admin_receive_blob(call, &digest, &size, error));
    return reply_blob(call, 201, &digest, size, error);
}
