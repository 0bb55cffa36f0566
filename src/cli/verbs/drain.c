/* Draining goes in rounds, since sandboxes may be made or woken meanwhile, and one that is in
 * transit can be suspended only once it has arrived. */
#include "base/log.h"
#include "base/text.h"
#include "cli/client/remote_list.h"
#include "cli/client/remote_operation.h"
#include "cli/signals.h"
#include "cli/text/activity.h"
#include "cli/verbs.h"

#define ROUND_PAUSE 200
#define TENANTS_ROUTE "/admin/api/v1/drain"

struct drain {
    struct invocation *invocation;
    struct deadline deadline;
    json_t *failed; /* the ids of those that could not be suspended, as keys */
};

static bool is_in(const json_t *sandbox, const char *state) {
    return text_equal(remote_text(sandbox, "state"), state);
}

/* Those that have a VM, or may be about to. */
static int list_remaining(struct remote *remote, json_t **ret_remaining, struct error *error) {
    json_auto_t *all = NULL;
    TRY(remote_list(remote, "/v1/sandboxes", &all, error));

    *ret_remaining = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *sandbox = json_array_get(all, i);
        if (!is_in(sandbox, "suspended") && !is_in(sandbox, "stopped") && !is_in(sandbox, "failed"))
            json_array_append(*ret_remaining, sandbox);
    }
    return 0;
}

static bool has_failed(const struct drain *drain, const json_t *sandbox) {
    return json_object_get(drain->failed, remote_text(sandbox, "id")) != NULL;
}

static bool is_worth_a_round(const struct drain *drain, const json_t *remaining) {
    for (size_t i = 0; i < json_array_size(remaining); i++)
        if (!has_failed(drain, json_array_get(remaining, i)))
            return !deadline_passed(drain->deadline);
    return false;
}

static void note_failure(struct drain *drain, const char *id, struct error *error) {
    /* Someone else stopped or deleted it first, which the next round sees. */
    if (error->code == ERROR_CONFLICT || error->code == ERROR_NOT_FOUND)
        return;

    error_prefix(error, "cannot suspend %s", id);
    invocation_report(drain->invocation, error);
    json_object_set_new(drain->failed, id, json_true());
}

static int suspend_all(struct drain *drain, const json_t *remaining, struct error *error) {
    static const struct remote_change suspend = {"POST", ":suspend", NULL};
    struct remote *remote = &drain->invocation->remote;

    json_auto_t *begun = json_object();
    for (size_t i = 0; i < json_array_size(remaining); i++) {
        const json_t *sandbox = json_array_get(remaining, i);
        if (has_failed(drain, sandbox) || !(is_in(sandbox, "running") || is_in(sandbox, "paused")))
            continue;

        struct sandbox_id id;
        json_t *accepted = NULL;
        TRY(sandbox_id_parse(remote_text(sandbox, "id"), &id, error));
        if (remote_operation_begin(remote, &id, &suspend, &accepted, error) < 0)
            note_failure(drain, id.text, error);
        else
            json_object_set_new(begun, id.text, accepted);
    }

    const char *id = NULL;
    const json_t *accepted = NULL;
    size_t left = json_array_size(remaining);
    json_object_foreach(begun, id, accepted) {
        activity_describe("draining: %zu left", left--);
        if (remote_operation_await(remote, accepted, drain->deadline, NULL, error) < 0)
            note_failure(drain, id, error);
        else
            activity_print(stdout, "%s\n", id);
    }
    return 0;
}

static int report_remaining(const json_t *remaining) {
    for (size_t i = 0; i < json_array_size(remaining); i++) {
        const json_t *sandbox = json_array_get(remaining, i);
        log_error("%s is still %s", remote_text(sandbox, "id"), remote_text(sandbox, "state"));
    }
    return json_array_size(remaining) > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Prints those that were waited for and have no VM now. Returns whether any still has one. */
static bool report_tenants(json_t *awaited, const json_t *reply) {
    const char *id = NULL;
    const json_t *value = NULL;
    json_t *failed = json_object_get(reply, "failed");
    json_object_foreach(failed, id, value) {
        log_error("cannot suspend %s, which is a tenant's: %s", id, remote_text(failed, id));
        json_object_del(awaited, id);
    }

    const json_t *remaining = json_object_get(reply, "remaining");
    for (size_t i = 0; i < json_array_size(remaining); i++) {
        id = json_string_value(json_array_get(remaining, i));
        log_error("%s, which is a tenant's, still has a VM", id);
        json_object_del(awaited, id);
    }

    json_object_foreach(awaited, id, value) {
        activity_print(stdout, "%s\n", id);
    }
    return json_object_size(failed) + json_array_size(remaining) > 0;
}

/* Returns whether any had to be left. Those who are not operators drain only their own. */
static int drain_tenants(const struct drain *drain, struct error *error) {
    struct remote *remote = &drain->invocation->remote;
    json_auto_t *awaited = json_object();
    for (json_int_t since = 0;;) {
        json_auto_t *reply = NULL;
        AUTO_FREE char *path =
            since ? text_format(TENANTS_ROUTE "?since=%lld", since) : text_duplicate(TENANTS_ROUTE);
        int result = remote_send(remote, "POST", path, NULL, &reply, error);
        if (!since && (result == -ERROR_FORBIDDEN || result == -ERROR_NOT_FOUND))
            return 0;
        TRY(result);

        since = json_integer_value(json_object_get(reply, "since"));
        const json_t *remaining = json_object_get(reply, "remaining");
        for (size_t i = 0; i < json_array_size(remaining); i++) {
            struct sandbox_id id;
            TRY(sandbox_id_parse(json_string_value(json_array_get(remaining, i)) ?: "", &id,
                                 error));
            json_object_set_new(awaited, id.text, json_true());
        }
        activity_describe("draining: %zu of tenants' left", json_array_size(remaining));
        if (json_array_size(remaining) == 0 || deadline_passed(drain->deadline))
            return report_tenants(awaited, reply);
        TRY(signals_sleep(remote->cancel_fd, ROUND_PAUSE, error));
    }
}

static int request_drain(struct invocation *invocation, struct error *error) {
    json_auto_t *failed = json_object();
    struct drain drain = {
        .invocation = invocation,
        .deadline = deadline_in(invocation->settings->wait_seconds * SECOND),
        .failed = failed,
    };

    ACTIVITY("draining");
    for (;;) {
        json_auto_t *remaining = NULL;
        TRY(list_remaining(&invocation->remote, &remaining, error));
        if (!is_worth_a_round(&drain, remaining)) {
            int status = report_remaining(remaining);
            return TRY(drain_tenants(&drain, error)) ? EXIT_FAILURE : status;
        }

        TRY(suspend_all(&drain, remaining, error));
        TRY(signals_sleep(invocation->remote.cancel_fd, ROUND_PAUSE, error));
    }
}

const struct verb drain_verbs[] = {
    {
        .name = "drain",
        .summary = "Suspend every running or paused sandbox, and print their ids",
        .notes =
            "It repeats until no sandbox has a VM, and exits 1 if any still does. Clients can\n"
            "make and wake sandboxes afterwards, so stop the server next.\n"
            "An operator's token drains the sandboxes of all organisations.\n",
        .example = "berth drain --wait 5m",
        .groups = SETTINGS_DRAIN,
        .request = request_drain,
    },
    {0},
};
