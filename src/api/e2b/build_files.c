/* Handlers for the archives of COPY steps. Each becomes a blob, which only a builder opens. The
 * client's hash is not the archive's digest, so it is only a key, and only for that template. */
#include <inttypes.h>

#include "api/admin/admin.h"
#include "api/e2b/e2b.h"
#include "api/e2b/fields.h"
#include "api/e2b/routes.h"
#include "api/e2b/template_names.h"
#include "base/text.h"
#include "control/builds.h"
#include "store/template_owners.h"

#define URL_LIFETIME HOUR /* within which an upload must begin */
#define HASH_LENGTH 64
#define HOST_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-:[]"

struct files {
    struct template_reference template;
    const char *hash;
    bool is_operators;
};

static int parse_files(const struct api_call *call, struct files *ret_files, struct error *error) {
    ret_files->hash = api_call_parameter(call, 1);
    if (!hex_is_valid(ret_files->hash, HASH_LENGTH))
        return field_invalid(error, "hash", "must be %d lowercase hex digits", HASH_LENGTH);
    return e2b_template_name_parse(api_call_parameter(call, 0), &ret_files->template, error);
}

/* A URL names the scope's organisation, unless it is an operator's. */
static char *describe_owner(const struct files *files) {
    return files->is_operators ? text_duplicate("")
                               : text_format("&organisation=%s", template_owner()->text);
}

static struct digest token_for(const struct api_call *call, const struct files *files,
                               int64_t expires) {
    AUTO_FREE char *owner = describe_owner(files);
    AUTO_FREE char *subject =
        text_format("%s %s %" PRId64 "%s", files->template.name, files->hash, expires, owner);
    return control_derive_token(call->control, "e2b build files", subject);
}

/* The server does not know its clients' name for it, but this one has just used that. */
static int make_url(const struct api_call *call, const struct files *files, char **ret_url,
                    struct error *error) {
    const char *host = http_request_header(call->request, "Host") ?: "";
    if (!*host || host[strspn(host, HOST_CHARACTERS)])
        return field_invalid(error, "Host", "must name this server");

    const struct e2b *e2b = call->context;
    const char *scheme = http_request_header(call->request, "X-Forwarded-Proto");
    bool is_secure = scheme ? text_after(scheme, "https") != NULL : site_is_secure(e2b->site);

    AUTO_FREE char *owner = describe_owner(files);
    int64_t expires = (clock_wall() + URL_LIFETIME) / SECOND;
    *ret_url = text_format("%s://%s/templates/%s/files/%s?expires=%" PRId64 "%s&token=%s",
                           is_secure ? "https" : "http", host, files->template.name, files->hash,
                           expires, owner, token_for(call, files, expires).text);
    return 0;
}

/* There is a URL even if they are present, for a client that forces the upload. */
int e2b_check_build_files(struct api_call *call, struct error *error) {
    struct files files = {.is_operators = caller_is_operator(&call->caller)};
    struct digest blob;
    AUTO_FREE char *url = NULL;
    TRY(parse_files(call, &files, error));
    TRY(control_require_build_name(call->control, &call->caller, files.template.name, error));
    TRY(make_url(call, &files, &url, error));

    bool is_present = TRY(control_find_keyed_blob(call->control, files.template.name, files.hash,
                                                  files.is_operators, &blob, error));
    return api_reply(call, 201, json_pack("{s:b, s:s}", "present", is_present, "url", url), error);
}

static int check_token(const struct api_call *call, const struct files *files,
                       struct error *error) {
    int64_t expires = 0;
    TRY(e2b_query_number(call, "expires", INT64_MAX / SECOND, &expires, error));

    struct digest expected = digest_of_text(token_for(call, files, expires).text);
    struct digest found = digest_of_text(url_query_find(&call->query, "token") ?: "");
    if (!digest_equal(&expected, &found))
        return error_set(error, ERROR_UNAUTHORIZED, "the URL's token is not for this upload");
    if (expires * SECOND < clock_wall())
        return error_set(error, ERROR_UNAUTHORIZED, "the URL has expired; ask for another");
    return 0;
}

int e2b_upload_build_files(struct api_call *call, struct error *error) {
    const char *named = url_query_find(&call->query, "organisation");
    struct files files = {.is_operators = !named};
    TRY(parse_files(call, &files, error));

    struct organisation_id owner = MANAGING_ORGANISATION;
    if (named)
        TRY(id_parse("", "organisation", named, owner.text, error));
    AUTO(scope_end) struct scope scope = scope_enter(&owner);
    TRY(check_token(call, &files, error));

    struct digest blob = {0};
    uint64_t size = 0;
    TRY(admin_receive_blob(call, &blob, &size, error));
    TRY(control_key_blob(call->control, files.template.name, files.hash, files.is_operators, &blob,
                         error));
    return api_reply(call, 200, json_object(), error);
}
