/* The tools that make and delete things. Whatever is made is held before anything can interrupt
 * the call, or is deleted again, since a cancelled call tells nobody its id. */
#include "base/log.h"
#include "base/text.h"
#include "cli/client/remote_operation.h"
#include "cli/client/remote_sandbox.h"
#include "cli/mcp/tools.h"
#include "cli/signals.h"

#define FORK_COUNT_MAX 256

/* What finds the snapshots of a program that was killed. */
#define SNAPSHOT_LABEL "berth-mcp"

static void discard(struct mcp_call *call, const char *id) {
    struct error failure;
    if (holdings_delete(call->session->holdings, &call->remote, id, &failure) < 0)
        log_warning("%s", failure.message);
}

/* A model that knows this does not keep trying hosts that it cannot reach. */
static void tell_network(struct mcp_call *call, const json_t *request) {
    const json_t *policy = json_object_get(request, "network_policy");
    AUTO_FREE char *rules = json_dumps(json_object_get(policy, "egress"), JSON_COMPACT);
    if (rules && strlen(rules) <= call->session->settings->max_output)
        mcp_say(call, "The operator's network rules, which no tool can change: %s", rules);
    else
        mcp_say(call, "It reaches only what the operator has allowed, which may be nothing.");
}

static int create_sandbox(struct mcp_call *call, struct error *error) {
    const struct mcp_session *session = call->session;
    AUTO(reservation_end) struct reservation room = {0};
    TRY(holdings_reserve(session->holdings, HOLDING_SANDBOX, 1, &room, error));

    /* A copy, so that no value is shared between threads. */
    json_auto_t *request = json_deep_copy(session->sandbox_request);
    struct remote_sandbox sandbox = {.profile_changes = session->settings->profile_changes};
    int result = remote_sandbox_create(&call->remote, request, &sandbox, error);
    if (result < 0) {
        struct error failure;
        if (remote_sandbox_delete(&call->remote, &sandbox, &failure) < 0)
            log_warning("%s", failure.message);
        return result;
    }

    reservation_fill(&room, sandbox.id.text, &sandbox.id);
    mcp_say(call, "sandbox_id: %s", sandbox.id.text);
    tell_network(call, request);
    return 0;
}

static int snapshot_sandbox(struct mcp_call *call, struct error *error) {
    AUTO(reservation_end) struct reservation room = {0};
    TRY(holdings_reserve(call->session->holdings, HOLDING_SNAPSHOT, 1, &room, error));

    struct remote steadfast = call->remote;
    steadfast.cancel_fd = -1;
    json_auto_t *body = json_pack("{s:s}", "label", SNAPSHOT_LABEL);
    json_auto_t *accepted = NULL;
    struct snapshot_id id;
    TRY(remote_operation_begin(&steadfast, &call->sandbox,
                               &(struct remote_change){"POST", "/snapshots", body}, &accepted,
                               error));
    TRY(snapshot_id_parse(remote_text(accepted, "snapshot_id"), &id, error));
    reservation_fill(&room, id.text, &call->sandbox);

    int result = remote_operation_await(&call->remote, accepted, deadline_in(OPERATION_PATIENCE),
                                        NULL, error);
    if (result < 0)
        discard(call, id.text);
    else
        mcp_say(call, "snapshot_id: %s", id.text);
    return result;
}

static int rollback_sandbox(struct mcp_call *call, struct error *error) {
    const char *snapshot = mcp_text(call, "snapshot_id", "");
    json_auto_t *body = json_pack("{s:s}", "snapshot_name", snapshot);
    TRY(remote_operation_perform(&call->remote, &call->sandbox,
                                 &(struct remote_change){"POST", ":rollback", body}, NULL, error));
    mcp_say(call, "%s is as it was in %s.", call->sandbox.text, snapshot);
    return 0;
}

static int fork_sandbox(struct mcp_call *call, struct error *error) {
    unsigned count = (unsigned)mcp_integer(call, "count", 1);
    AUTO(reservation_end) struct reservation room = {0};
    TRY(holdings_reserve(call->session->holdings, HOLDING_SANDBOX, count, &room, error));

    /* Only its end names the children. */
    struct remote steadfast = call->remote;
    steadfast.cancel_fd = -1;
    json_auto_t *body = json_pack("{s:i}", "count", (int)count);
    json_auto_t *result = NULL;
    TRY(remote_operation_perform(&steadfast, &call->sandbox,
                                 &(struct remote_change){"POST", ":fork", body}, &result, error));

    int wanted = signals_sleep(call->remote.cancel_fd, 0, error);
    const json_t *children = json_object_get(result, "results");
    for (size_t i = 0; i < count; i++) {
        struct sandbox_id id;
        TRY(sandbox_id_parse(remote_text(json_array_get(children, i), "sandbox_id"), &id, error));
        reservation_fill(&room, id.text, &id);
        if (wanted < 0)
            discard(call, id.text);
        else
            mcp_say(call, "sandbox_id: %s", id.text);
    }
    return wanted;
}

static int delete_held(struct mcp_call *call, const char *id, struct error *error) {
    TRY(holdings_delete(call->session->holdings, &call->remote, id, error));
    mcp_say(call, "%s is deleted.", id);
    return 0;
}

static int delete_sandbox(struct mcp_call *call, struct error *error) {
    return delete_held(call, call->sandbox.text, error);
}

static int delete_snapshot(struct mcp_call *call, struct error *error) {
    return delete_held(call, mcp_text(call, "snapshot_id", ""), error);
}

#define SNAPSHOT_PARAMETER {"snapshot_id", MCP_SNAPSHOT, "From snapshot_sandbox.", .required = true}

const struct mcp_tool mcp_sandbox_tools[] = {
    {
        .name = "create_sandbox",
        .description = "Start a new sandbox, an isolated Linux virtual machine, and return the "
                       "sandbox_id that the other tools need. Reuse it: its files and background "
                       "processes last until it is deleted or this connection ends.",
        .effect = MCP_ADDS,
        .perform = create_sandbox,
    },
    {
        .name = "snapshot_sandbox",
        .description = "Save a sandbox's files, memory and running processes, and return a "
                       "snapshot_id for rollback_sandbox. The sandbox keeps running. Use it before "
                       "a step that may need undoing.",
        .parameters = {MCP_SANDBOX_PARAMETER},
        .effect = MCP_ADDS,
        .perform = snapshot_sandbox,
    },
    {
        .name = "rollback_sandbox",
        .description = "Put a sandbox back as it was in one of its own snapshots, running "
                       "processes included. Everything since is lost. The snapshot can be used "
                       "again.",
        .parameters = {MCP_SANDBOX_PARAMETER, SNAPSHOT_PARAMETER},
        .effect = MCP_DESTROYS,
        .perform = rollback_sandbox,
    },
    {
        .name = "fork_sandbox",
        .description = "Make independent copies of a sandbox, with its files, memory and running "
                       "processes, and return a sandbox_id for each. Use it to try several "
                       "approaches from one state.",
        .parameters = {MCP_SANDBOX_PARAMETER,
                       {"count", MCP_INTEGER, "How many copies. Default: 1.", .least = 1,
                        .most = FORK_COUNT_MAX}},
        .effect = MCP_ADDS,
        .perform = fork_sandbox,
    },
    {
        .name = "delete_sandbox",
        .description = "Delete a sandbox for good, with its files and its snapshots. Its forks "
                       "are not affected.",
        .parameters = {MCP_SANDBOX_PARAMETER},
        .effect = MCP_DESTROYS,
        .perform = delete_sandbox,
    },
    {
        .name = "delete_snapshot",
        .description = "Delete a snapshot, to make room for another. Its sandbox is not affected.",
        .parameters = {SNAPSHOT_PARAMETER},
        .effect = MCP_DESTROYS,
        .perform = delete_snapshot,
    },
    {0},
};
