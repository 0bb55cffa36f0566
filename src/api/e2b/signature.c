/* A signature is "v1_" and the SHA-256 of PATH:OPERATION:USER:TOKEN[:EXPIRY], in base64 without
 * padding. */
#include "api/e2b/signature.h"

#include "api/e2b/address.h"
#include "api/e2b/files.h"
#include "base/text.h"
#include "control/sandbox_trials.h"

#define VERSION_PREFIX "v1_"
#define HASH_SIZE 32
#define EXPIRY_DIGITS_MAX 20
#define USER_LENGTH_MAX 256

struct signature {
    struct control *control;
    struct digest given;
    char *before; /* the text that is signed, around the token */
    char *after;
};

static void signature_clear(struct signature *signature) {
    free(signature->before);
    free(signature->after);
}
DEFINE_AUTO_VALUE(struct signature, signature_clear)

const char *e2b_files_user(const struct url_query *query) {
    const char *user = url_query_find(query, "username");
    return user && *user ? user : NULL;
}

bool e2b_needs_signature(const struct http_request *request) {
    return text_equal(request->path, E2B_FILES_PATH) &&
           !http_request_header(request, "X-Access-Token");
}

static int not_valid(struct error *error) {
    return error_set(error, ERROR_UNAUTHORIZED,
                     "signature is not valid for this path, operation, user and expiry, or its "
                     "sandbox is gone");
}

static bool decode(const char *text, struct digest *ret_digest) {
    const char *encoded = text_after(text, VERSION_PREFIX);
    AUTO_FREE char *padded = text_format("%s=", encoded ?: "");
    AUTO(buffer_clear) struct buffer hash = BUFFER_WITH_LIMIT(2 * HASH_SIZE);
    if (!base64_decode(&hash, padded, strlen(padded)) || hash.length != HASH_SIZE)
        return false;

    hex_encode(hash.data, hash.length, ret_digest->text);
    return true;
}

static int check_expiry(const char *expiry, struct error *error) {
    uint64_t seconds = 0;
    if (strlen(expiry) > EXPIRY_DIGITS_MAX || !text_to_unsigned(expiry, INT64_MAX, &seconds))
        return error_set(error, ERROR_UNAUTHORIZED,
                         "signature_expiration must be a number of seconds since 1970");
    if ((int64_t)seconds < clock_wall() / SECOND)
        return error_set(error, ERROR_UNAUTHORIZED, "signature is already expired");
    return 0;
}

static int parse(const struct http_request *request, struct signature *signature,
                 struct error *error) {
    AUTO(url_query_clear) struct url_query query = {0};
    TRY(url_query_parse(request->query, &query, error));
    const char *given = url_query_find(&query, "signature");
    const char *expiry = url_query_find(&query, "signature_expiration");
    const char *path = url_query_find(&query, "path") ?: "";
    const char *user = e2b_files_user(&query) ?: "";
    if (!given)
        return error_set(error, ERROR_UNAUTHORIZED,
                         "X-Access-Token is missing, and so is a signature");
    if (expiry)
        TRY(check_expiry(expiry, error));

    /* With a colon in the user, the signed text could be read as another path and operation. The
     * lengths bound the work for each sandbox that is tried. */
    if (!decode(given, &signature->given) || strchr(user, ':') || strlen(user) > USER_LENGTH_MAX ||
        strlen(path) > WIRE_PATH_MAX)
        return not_valid(error);

    bool reads = text_equal(request->method, "GET") || text_equal(request->method, "HEAD");
    signature->before = text_format("%s:%s:%s:", path, reads ? "read" : "write", user);
    signature->after = text_format("%s%s", expiry ? ":" : "", expiry ?: "");
    return 0;
}

static bool is_signed_by(const void *context, const struct sandbox_id *id) {
    const struct signature *signature = context;
    struct digest token = e2b_token(signature->control, E2B_ENVD_TOKEN, id);
    AUTO_FREE char *text = text_format("%s%s%s", signature->before, token.text, signature->after);
    struct digest expected = digest_of_text(text);
    return digest_equal(&expected, &signature->given);
}

int e2b_check_signature(struct api_call *call, struct error *error) {
    AUTO(signature_clear) struct signature signature = {.control = call->control};
    TRY(parse(call->request, &signature, error));
    if (*call->sandbox.text)
        return is_signed_by(&signature, &call->sandbox) ? 0 : not_valid(error);

    struct sandbox_trial trial = {is_signed_by, &signature};
    int found = control_try_sandboxes(call->control, trial, &call->sandbox, error);
    if (found == -ERROR_BUSY)
        return error_set(error, ERROR_BUSY,
                         "the server has too many signatures to look up; try again, or name the "
                         "sandbox in E2b-Sandbox-Id");
    return TRY(found) ? 0 : not_valid(error);
}
