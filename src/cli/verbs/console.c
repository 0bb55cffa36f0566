#include <unistd.h>

#include "base/child.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/text/output.h"
#include "cli/verbs.h"
#include "model/account.h"
#include "model/token.h"

/* Without a display, xdg-open would start a text browser, which cannot run the console. */
static const char *choose_browser(void) {
    const char *chosen = getenv("BROWSER");
    if (chosen)
        return *chosen ? chosen : NULL;
    return getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
}

/* It is not waited for, since a browser may run for as long as its window is open. */
static int open_browser(const char *name, char *url, struct error *error) {
    AUTO_FREE char *program = child_find_program(name);
    if (!program)
        return error_set(error, ERROR_NOT_FOUND, "there is no program \"%s\"", name);

    char *arguments[] = {program, url, NULL};
    const int fds[] = {-1, -1, -1};
    const struct child_request request = {arguments, .fds = fds, .fd_count = ARRAY_SIZE(fds)};
    return child_start(&request, error);
}

static int request_console(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    json_auto_t *reply = NULL;
    TRY(remote_send(remote, "POST", "/auth/v1/tickets", NULL, &reply, error));

    const char *ticket = remote_text(reply, "ticket");
    if (!token_has_shape(ticket, TOKEN_MANAGEMENT))
        return error_set(error, ERROR_PROTOCOL, "the server's reply has no ticket");

    /* A browser sends no server a fragment, so the ticket reaches no proxy's log. */
    AUTO_FREE char *url = text_format("%s/console/#ticket=%s", remote->endpoints.api, ticket);
    if (invocation->settings->json) {
        json_auto_t *link =
            json_pack("{s:s, s:s}", "url", url, "expires_at", remote_text(reply, "expires_at"));
        output_json(link);
        return EXIT_SUCCESS;
    }

    puts(url);
    fflush(stdout);

    /* A browser that starts now would keep the token for as long as it runs. */
    unsetenv(TOKEN_VARIABLE);
    unsetenv("E2B_API_KEY");
    const char *browser = choose_browser();
    if (browser) {
        if (open_browser(browser, url, error) >= 0)
            return EXIT_SUCCESS;
        log_warning("cannot open a browser: %s", error->message);
    }
    log_info("open that link in a browser; it works once, within %d minutes",
             (int)(TICKET_LIFETIME / MINUTE));
    return EXIT_SUCCESS;
}

const struct verb console_verbs[] = {
    {
        .name = "console",
        .summary = "Open the web console in a browser, logged in",
        .notes = "It prints a link that works once, and opens it with $BROWSER or xdg-open.\n"
                 "With --json, or an empty $BROWSER, it only prints.\n",
        .example = "berth console",
        .groups = SETTINGS_JSON,
        .request = request_console,
    },
    {0},
};
