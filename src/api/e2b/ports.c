#include "api/e2b/ports.h"

#include "api/e2b/address.h"
#include "api/e2b/options.h"
#include "api/proxy.h"
#include "base/crypto.h"
#include "base/text.h"
#include "control/exposures.h"
#include "control/process_context.h"

#define MASK_LENGTH_MAX 255
#define MASK_PORT "${PORT}"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]"

/* The interpreter runs in its template's snapshot, so it was started without the sandbox's
 * variables. They come with each request: entries "NAME=value", each with a NUL, in base64. */
#define ENVIRONMENT_HEADER "Berth-Environment"
#define ENVIRONMENT_SIZE_MAX MIB

/* X-Access-Token is also a name that applications use, so it is dropped only for what it holds. */
static const char *const withheld_headers[] = {E2B_ID_HEADER, E2B_PORT_HEADER, E2B_TRAFFIC_HEADER,
                                               ENVIRONMENT_HEADER, NULL};

static char *expand_mask(const char *mask, uint16_t port) {
    AUTO(buffer_clear) struct buffer host = BUFFER_WITH_LIMIT(MASK_LENGTH_MAX);
    for (const char *next; (next = strstr(mask, MASK_PORT)); mask = next + strlen(MASK_PORT))
        buffer_append_format(&host, "%.*s%u", (int)(next - mask), mask, port);
    buffer_append_text(&host, mask);
    return text_duplicate(buffer_text(&host));
}

int e2b_check_host_mask(const struct place *mask, struct error *error) {
    char text[MASK_LENGTH_MAX + 1];
    TRY(place_text(mask, text, sizeof text, error));
    AUTO_FREE char *host = expand_mask(text, UINT16_MAX);
    if (host[strspn(host, HOST_CHARACTERS)])
        return place_invalid(error, mask, "must be a host, such as localhost:" MASK_PORT);
    return 0;
}

int e2b_publish_ports(const struct api_call *call, const struct sandbox_id *id,
                      const struct sandbox_request *request, struct error *error) {
    AUTO(json_decref) json_t *options = e2b_options_of(&(struct sandbox){.request = *request});
    if (!json_is_true(body_member(body_member(options, "network"), "allowPublicTraffic")))
        return 0;
    return control_publish_ports(call->control, id, INTERPRETER_PORT, error);
}

static char *masked_host(const struct sandbox *sandbox, uint16_t port) {
    AUTO(json_decref) json_t *options = e2b_options_of(sandbox);
    const char *mask =
        json_string_value(body_member(body_member(options, "network"), "maskRequestHost"));
    return mask ? expand_mask(mask, port) : NULL;
}

static int write_environment(struct control *control, const struct sandbox *sandbox,
                             struct buffer *header, struct error *error) {
    AUTO(process_context_clear) struct process_context context = {0};
    TRY(control_process_context(control, sandbox, NULL, NULL, NULL, &context, error));

    AUTO(buffer_clear) struct buffer entries = BUFFER_WITH_LIMIT(ENVIRONMENT_SIZE_MAX);
    for (size_t i = 0; i < context.environment.count; i++)
        buffer_append(&entries, context.environment.items[i],
                      strlen(context.environment.items[i]) + 1);
    buffer_append_text(header, ENVIRONMENT_HEADER ": ");
    base64_encode(header, entries.data, entries.length);
    if (entries.failed || header->failed)
        return error_set(error, ERROR_TOO_LARGE,
                         "the sandbox's variables are too large to pass on");
    return 0;
}

static int pass_on(struct api_call *call, const struct port_address *address, struct error *error) {
    const struct e2b *e2b = call->context;
    AUTO(sandbox_clear) struct sandbox sandbox = {0};
    TRY(control_get_sandbox(call->control, &call->sandbox, &sandbox, error));

    AUTO(buffer_clear) struct buffer environment = BUFFER_WITH_LIMIT(ENVIRONMENT_SIZE_MAX);
    if (address->port == INTERPRETER_PORT) {
        if (!address->has_token)
            return exposure_admit(&EXPOSURE_DEFAULT(address->port), true, error);
        TRY(write_environment(call->control, &sandbox, &environment, error));
    }

    /* All sandboxes then share each URL, and no cache may give one's page for another's. */
    bool shares_origin = !e2b_has_own_origin(e2b, call->request);
    if (shares_origin) {
        http_add_header(call->exchange, "Cache-Control", "no-store");
        http_add_header(call->exchange, "Vary", E2B_ID_HEADER ", " E2B_PORT_HEADER);
    }

    AUTO_FREE char *host = masked_host(&sandbox, address->port);
    const struct proxy_plan plan = {
        .address = *address,
        .path = call->request->path,
        .prefix = shares_origin ? site_outer_path(e2b->site) : NULL,
        .secure = site_is_secure(e2b->site),
        .host = host,
        .withheld_headers = withheld_headers,
        .added_header = environment.length > 0 ? buffer_text(&environment) : NULL,
    };
    return proxy_serve(call->control, call->exchange, &plan, error);
}

static int reply_failure(struct api_call *call, int status, uint16_t port, const char *message,
                         struct error *error) {
    return api_reply(call, status,
                     json_pack("{s:i, s:s, s:s, s:i}", "code", status, "message", message,
                               "sandboxId", e2b_id_of(&call->sandbox).text, "port", port),
                     error);
}

int e2b_serve_port(struct api_call *call, uint16_t port, struct error *error) {
    const struct port_address address = {
        .sandbox = call->sandbox,
        .port = port,
        .has_token = e2b_check_token(call, E2B_TRAFFIC_TOKEN, NULL) >= 0 ||
                     (port == INTERPRETER_PORT && e2b_check_token(call, E2B_ENVD_TOKEN, NULL) >= 0),
    };
    int result = pass_on(call, &address, error);
    if (result >= 0 || http_response_has_begun(call->exchange))
        return result;

    const char *reason = error_find_detail(error, "reason") ?: "";
    if (text_equal(reason, "port_not_public")) {
        if (api_call_answer_preflight(call))
            return 0;
        return reply_failure(call, 403, port,
                             "This port is not public; send the sandbox's " E2B_TRAFFIC_HEADER,
                             error);
    }

    /* The SDKs look for the last four words. */
    if (text_equal(reason, "port_closed") || text_equal(reason, "port_not_open"))
        return reply_failure(call, 502, port, "The sandbox is running but port is not open", error);
    if (text_equal(reason, "bad_response"))
        return reply_failure(call, 502, port, error->message, error);
    return result;
}
