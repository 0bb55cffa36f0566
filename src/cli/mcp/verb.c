#include "cli/client/bodies.h"
#include "cli/mcp/protocol.h"
#include "cli/verbs.h"
#include "model/idle.h"

#define OUTPUT_SIZE_MIN 256

/* The server carries it out, so it holds even if this program is killed. */
static json_t *idle_policy_for(const struct settings *settings) {
    struct idle_policy policy = {.wakes_on_access = true, .declared[IDLE_SINCE_ACCESS] = true};
    if (settings->suspend_after < settings->delete_after)
        policy.stages[policy.stage_count++] =
            (struct idle_stage){IDLE_SINCE_ACCESS, IDLE_SUSPEND, settings->suspend_after * SECOND};
    policy.stages[policy.stage_count++] =
        (struct idle_stage){IDLE_SINCE_ACCESS, IDLE_DELETE, settings->delete_after * SECOND};
    return idle_policy_to_json(&policy);
}

static int compose_sandbox_request(struct invocation *invocation, json_t **ret_request,
                                   struct error *error) {
    const struct settings *settings = invocation->settings;
    TRY(body_for_sandbox(&invocation->remote, settings, ret_request, error));

    /* clang-format off */
    json_object_update_new(*ret_request, json_pack("{s:s, s:o, s:o*}",
        "name",           "berth mcp",
        "auto_lifecycle", idle_policy_for(settings),
        "env",            body_assignments(&settings->environment)));
    /* clang-format on */
    return 0;
}

/* A client soon kills a server that lingers, so what is held goes before any call is waited for.
 * Those may have made more. */
static int clean_up(struct mcp_calls *calls, struct remote *remote, struct error *error) {
    mcp_calls_cancel_all(calls);
    holdings_delete(calls->session->holdings, remote, NULL, error);
    mcp_calls_await_all(calls);
    return holdings_delete(calls->session->holdings, remote, NULL, error);
}

static int request_mcp(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    struct remote *remote = &invocation->remote;

    /* Or only the model would hear that the token is refused. */
    if (remote_check_token(remote, error) == -ERROR_UNAUTHORIZED)
        return -ERROR_UNAUTHORIZED;

    json_auto_t *sandbox_request = NULL;
    TRY(compose_sandbox_request(invocation, &sandbox_request, error));

    AUTO(holdings_clear) struct holdings holdings = {
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .limits = {[HOLDING_SANDBOX] = settings->max_sandboxes,
                   [HOLDING_SNAPSHOT] = settings->max_snapshots},
    };
    const struct mcp_session session = {settings, remote, sandbox_request, &holdings};
    struct mcp_calls calls = {.session = &session};
    struct mcp_transport transport;
    TRY(mcp_transport_open(remote->cancel_fd, &transport, error));

    int status = EXIT_SUCCESS;
    if (mcp_serve(&transport, &calls, error) < 0)
        invocation_report_one(invocation, error, &status);
    mcp_transport_end(&transport);
    if (clean_up(&calls, remote, error) < 0)
        invocation_report_one(invocation, error, &status);
    mcp_transport_close(&transport);
    return status;
}

static int check_mcp(const struct settings *settings, struct error *error) {
    if (settings->max_output < OUTPUT_SIZE_MIN)
        return error_set(error, ERROR_INVALID, "--max-output must be at least %d", OUTPUT_SIZE_MIN);
    return body_check_sandbox(settings, error);
}

const struct verb mcp_verbs[] = {
    {
        .name = "mcp",
        .summary = "Offer sandboxes to a model, as an MCP server on standard input and output",
        .notes = "The flags decide what each sandbox is and may reach; the model cannot change\n"
                 "that, nor touch a sandbox that it did not make. All that it made is deleted\n"
                 "when the client leaves.\n",
        .example = "berth mcp --memory 2048 --allow example.com",
        .groups = SETTINGS_SANDBOX | SETTINGS_MCP,
        .check = check_mcp,
        .request = request_mcp,
        .cleans_up = true,
    },
    {0},
};
