#include "api/e2b/address.h"

#include <ctype.h>

#include "base/text.h"
#include "model/exposure.h"

#define ID_LENGTH (sizeof(struct e2b_id) - 1)

static const char *const token_headers[] = {
    [E2B_ENVD_TOKEN] = "X-Access-Token",
    [E2B_TRAFFIC_TOKEN] = E2B_TRAFFIC_HEADER,
};

struct e2b_id e2b_id_of(const struct sandbox_id *id) {
    struct e2b_id digits;
    text_copy(digits.text, sizeof digits.text, id_digits(id->text).text);
    return digits;
}

int e2b_id_parse(const char *text, struct sandbox_id *ret_id, struct error *error) {
    if (!id_from_digits("sbx_", text, ret_id->text) && sandbox_id_parse(text, ret_id, NULL) < 0)
        return error_set(error, ERROR_NOT_FOUND, "sandbox \"%.64s\" was not found", text);
    return 0;
}

static bool parse_host(const struct e2b *e2b, const struct http_request *request,
                       struct sandbox_id *ret_id, uint16_t *ret_port) {
    const char *host = http_request_header(request, "Host") ?: "";
    AUTO_FREE char *name = text_from_bytes(host, strcspn(host, ":"));
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    char *rest = name;
    const char *port = strsep(&rest, "-");
    const char *id = strsep(&rest, ".");
    return rest && strcasecmp(rest, site_domain(e2b->site)) == 0 && hex_is_valid(id, ID_LENGTH) &&
           port_parse(port, ret_port, NULL) >= 0 && e2b_id_parse(id, ret_id, NULL) >= 0;
}

bool e2b_has_own_origin(const struct e2b *e2b, const struct http_request *request) {
    struct sandbox_id id;
    uint16_t port = 0;
    return parse_host(e2b, request, &id, &port);
}

bool e2b_has_address(const struct e2b *e2b, const struct http_request *request) {
    return e2b_has_own_origin(e2b, request) || http_request_header(request, E2B_ID_HEADER);
}

/* The host comes first: a page must not have another sandbox answer in its own origin. */
int e2b_address_parse(const struct api_call *call, struct sandbox_id *ret_id, uint16_t *ret_port,
                      struct error *error) {
    if (parse_host(call->context, call->request, ret_id, ret_port))
        return 0;

    const char *port = http_request_header(call->request, E2B_PORT_HEADER);
    *ret_port = ENVD_PORT;
    if (port)
        TRY(error_wrap(port_parse(port, ret_port, error), error, E2B_PORT_HEADER));
    return e2b_id_parse(http_request_header(call->request, E2B_ID_HEADER) ?: "", ret_id, error);
}

int e2b_check_token(const struct api_call *call, enum e2b_token_kind kind, struct error *error) {
    const char *given = http_request_header(call->request, token_headers[kind]);
    struct digest token = e2b_token(call->control, kind, &call->sandbox);
    struct digest expected = digest_of_text(token.text);
    struct digest found = digest_of_text(given ?: "");
    if (!digest_equal(&expected, &found))
        return error_set(error, ERROR_UNAUTHORIZED, "%s is %s", token_headers[kind],
                         given ? "not this sandbox's" : "missing");
    return 0;
}
