#include "api/health.h"

#include <string.h>

#include "api/call.h"

static int reply_text(struct api_call *call, int status, const char *text) {
    if (status == 503)
        http_add_header(call->exchange, "Retry-After", "1");
    http_respond(call->exchange, status, "text/plain", text, strlen(text));
    return 0;
}

int health_report_alive(struct api_call *call, struct error *error __attribute__((unused))) {
    return reply_text(call, 200, "ok");
}

int health_report_ready(struct api_call *call, struct error *error __attribute__((unused))) {
    enum control_phase phase = control_phase(call->control);

    if (phase == CONTROL_READY)
        return reply_text(call, 200, "ok");
    return reply_text(call, 503, phase == CONTROL_STARTING ? "starting" : "draining");
}
