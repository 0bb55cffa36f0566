/* How the guest is told why it got nothing. It does no I/O. */
#pragma once

#include "base/buffer.h"
#include "gateway/route.h"

#define REFUSAL_CONTENT_TYPE "text/plain; charset=utf-8"

/* Whether the gateway would not, as opposed to could not. */
bool refusal_is_denial(const struct error *cause);

unsigned refusal_http_status(const struct error *cause);

/* One line, allocated. */
char *refusal_explain(const struct route *route, const struct error *cause);

void refusal_append_http1(struct buffer *output, const struct route *route,
                          const struct error *cause, bool to_head);

/* For TLS that the gateway does not end, where no words can be said. */
void refusal_append_alert(struct buffer *output, const struct error *cause);
