#include "gateway/refusal.h"

#include <openssl/ssl.h>

#include "base/text.h"

static const struct status {
    enum error_code code;
    unsigned number;
    const char *phrase;
} statuses[] = {
    {ERROR_FORBIDDEN, 403, "Forbidden"},
    {ERROR_PROTOCOL, 400, "Bad Request"},
    {ERROR_TOO_LARGE, 431, "Request Header Fields Too Large"},
    {ERROR_QUOTA, 429, "Too Many Requests"},
    {ERROR_TIMED_OUT, 504, "Gateway Timeout"},
    {ERROR_NONE, 502, "Bad Gateway"},
};

static const struct status *find_status(const struct error *cause) {
    const struct status *status = statuses;
    while (status->code != cause->code && status->code != ERROR_NONE)
        status++;
    return status;
}

unsigned refusal_http_status(const struct error *cause) {
    return find_status(cause)->number;
}

bool refusal_is_denial(const struct error *cause) {
    return refusal_http_status(cause) < 500;
}

char *refusal_explain(const struct route *route, const struct error *cause) {
    return text_format("Berth's gateway %s %s: %s.\n",
                       refusal_is_denial(cause) ? "denied access to" : "could not reach",
                       route_format(route).text, cause->message);
}

void refusal_append_http1(struct buffer *output, const struct route *route,
                          const struct error *cause, bool to_head) {
    const struct status *status = find_status(cause);
    AUTO_FREE char *text = refusal_explain(route, cause);
    buffer_append_format(output,
                         "HTTP/1.1 %u %s\r\nContent-Type: " REFUSAL_CONTENT_TYPE
                         "\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n%s",
                         status->number, status->phrase, strlen(text), to_head ? "" : text);
}

void refusal_append_alert(struct buffer *output, const struct error *cause) {
    uint8_t reason = refusal_is_denial(cause) ? SSL_AD_ACCESS_DENIED : SSL_AD_INTERNAL_ERROR;
    const uint8_t record[] = {SSL3_RT_ALERT, 3, 3, 0, 2, SSL3_AL_FATAL, reason};
    buffer_append(output, record, sizeof record);
}
