#include "base/log.h"
#include "base/text.h"
#include "cli/client/discovery.h"
#include "cli/signals.h"
#include "cli/text/output.h"
#include "cli/verbs.h"
#include "http/client_trust.h"

/* Any other error is EXIT_FAILURE. */
static const int statuses[ERROR_CODE_COUNT] = {
    [ERROR_INVALID] = STATUS_USAGE,         [ERROR_NOT_FOUND] = STATUS_NO_SUCH_THING,
    [ERROR_CONFLICT] = STATUS_WRONG_STATE,  [ERROR_PRECONDITION] = STATUS_WRONG_STATE,
    [ERROR_QUOTA] = STATUS_NO_ROOM,         [ERROR_CAPACITY] = STATUS_NO_ROOM,
    [ERROR_BUSY] = STATUS_NO_ROOM,          [ERROR_UNAUTHORIZED] = STATUS_NO_SERVER,
    [ERROR_UNAVAILABLE] = STATUS_NO_SERVER, [ERROR_DISCONNECTED] = STATUS_NO_SERVER,
};

/* The server says how to get a sandbox running as a route, and here that is a verb. */
char *invocation_word_failure(const struct error *error) {
    const char *route = error_find_detail(error, "wake") ?: "";
    const char *id = text_after(route, "POST /v1/sandboxes/");
    const char *colon = id ? strchr(id, ':') : NULL;
    const char *mention = colon ? strstr(error->message, route) : NULL;
    if (!mention)
        return text_duplicate(error->message);
    return text_format("%.*s\"berth %s %.*s\"%s", (int)(mention - error->message), error->message,
                       colon + 1, (int)(colon - id), id, mention + strlen(route));
}

int invocation_report(const struct invocation *invocation, const struct error *error) {
    AUTO_FREE char *message = invocation_word_failure(error);
    if (error->code != ERROR_INTERRUPTED)
        log_error("%s", message);
    if (invocation->verb->passes_status)
        return STATUS_RUN_FAILED;

    /* Elsewhere the same code is also a guest's "Permission denied", or a registry's address. */
    if (error->code == ERROR_FORBIDDEN && text_after(invocation->verb->name, "admin "))
        return STATUS_FORBIDDEN;
    return statuses[error->code] ?: EXIT_FAILURE;
}

void invocation_report_one(const struct invocation *invocation, const struct error *error,
                           int *status) {
    int own = invocation_report(invocation, error);
    *status = *status ?: own;
}

int invocation_for_each(struct invocation *invocation,
                        int (*act)(struct invocation *invocation, const char *operand,
                                   struct error *error),
                        struct error *error) {
    int status = EXIT_SUCCESS;
    for (char *const *operand = invocation->operands; *operand; operand++)
        if (act(invocation, *operand, error) < 0)
            invocation_report_one(invocation, error, &status);
    return status;
}

int invocation_connect(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    if (remote->client)
        return 0;
    if (invocation->verb->cleans_up)
        remote->cancel_fd = TRY(signals_open(SIGQUIT, error));
    const char *authorities = invocation->settings->server_ca;
    TRY(error_wrap(client_trust_authorities(authorities, error), error, "--server-ca"));
    TRY(client_new(&remote->client, error));

    if (discovery_find(remote, invocation->settings, error) < 0) {
        if (error->code != ERROR_INTERRUPTED)
            error->code = ERROR_UNAVAILABLE;
        return -(int)error->code;
    }
    return 0;
}

static int request(struct invocation *invocation, struct error *error) {
    if (!invocation->verb->connects_late)
        TRY(invocation_connect(invocation, error));

    int status = TRY(invocation->verb->request(invocation, error));
    if (status == EXIT_SUCCESS)
        TRY(output_flush(error));
    return status;
}

int invocation_perform(const struct verb *verb, const struct settings *settings) {
    static char *const no_operands[] = {NULL};
    struct invocation invocation = {
        .verb = verb,
        .settings = settings,
        .operands = settings->operands.items ?: no_operands,
        .remote.cancel_fd = -1,
    };

    struct error error = {0};
    int status = request(&invocation, &error);
    if (status < 0)
        status = invocation_report(&invocation, &error);

    int signal_number = invocation.signal ?: signals_take(invocation.remote.cancel_fd);
    close_fd(&invocation.remote.cancel_fd);
    remote_clear(&invocation.remote);
    if (signal_number != 0)
        signals_die_of(signal_number);
    return status;
}
