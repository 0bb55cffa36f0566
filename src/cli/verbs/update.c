#include "base/text.h"
#include "cli/client/bodies.h"
#include "cli/client/names.h"
#include "cli/client/remote_operation.h"
#include "cli/verbs.h"
#include "model/duration.h"

static bool changes_metadata(const struct settings *settings) {
    return settings->metadata.count > 0 || settings->removed_metadata.count > 0;
}

static int check_update(const struct settings *settings, struct error *error) {
    json_auto_t *policy = NULL;
    TRY(body_network_policy(settings, &policy, error));
    if (policy || settings->default_network || changes_metadata(settings) || settings->vcpu ||
        settings->memory_mib || settings->auto_lifecycle || settings->default_lifecycle)
        return 0;
    return error_set(error, ERROR_INVALID, "no flag says what to change");
}

/* The API replaces all of it. */
static int merge_metadata(struct invocation *invocation, const struct sandbox_id *id,
                          json_t **ret_metadata, struct error *error) {
    const struct settings *settings = invocation->settings;
    json_auto_t *sandbox = NULL;
    TRY(remote_get(&invocation->remote, &sandbox, error, "/v1/sandboxes/%s", id->text));

    json_t *metadata = json_object_get(sandbox, "metadata");
    for (size_t i = 0; i < settings->removed_metadata.count; i++)
        json_object_del(metadata, settings->removed_metadata.items[i]);
    if (settings->metadata.count > 0)
        json_object_update_new(metadata, body_assignments(&settings->metadata));
    *ret_metadata = json_incref(metadata);
    return 0;
}

static json_t *describe_change(json_t *policy, bool to_default) {
    if (policy)
        return json_pack("{s:s, s:O}", "mode", "set", "policy", policy);
    return to_default ? json_pack("{s:s}", "mode", "inherit_template_default") : NULL;
}

static int request_update(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    struct sandbox_id id;
    json_auto_t *metadata = NULL;
    json_auto_t *policy = NULL;
    TRY(body_network_policy(settings, &policy, error));
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));
    if (changes_metadata(settings))
        TRY(merge_metadata(invocation, &id, &metadata, error));

    /* clang-format off */
    json_auto_t *body = json_pack("{s:O*, s:o*, s:o*, s:o*}",
        "metadata",       metadata,
        "resources",      body_resources(settings),
        "auto_lifecycle", describe_change(settings->auto_lifecycle, settings->default_lifecycle),
        "network_policy", describe_change(policy, settings->default_network));
    /* clang-format on */
    const struct remote_change change = {"PATCH", "", body};
    return remote_operation_perform(&invocation->remote, &id, &change, NULL, error);
}

static int check_timeout(const struct settings *settings, struct error *error) {
    int64_t duration = 0;
    const char *text = settings->operands.items[1];
    if (duration_parse("", text, &duration, NULL) >= 0)
        return 0;
    return error_set(error, ERROR_INVALID, "\"%s\" is not a duration such as 30s, 1.5m, 2h or 1d",
                     text);
}

static int request_timeout(struct invocation *invocation, struct error *error) {
    struct sandbox_id id;
    TRY(names_find_sandbox(&invocation->remote, invocation->operands[0], &id, error));

    AUTO_FREE char *path = text_format("/v1/sandboxes/%s:set_timeout", id.text);
    json_auto_t *body = json_pack("{s:s}", "timeout", invocation->operands[1]);
    return remote_send(&invocation->remote, "POST", path, body, NULL, error);
}

const struct verb update_verbs[] = {
    {
        .name = "update",
        .operands = "SANDBOX",
        .summary = "Change a sandbox's metadata, size, or idle or network policy",
        .notes = "Only a stopped sandbox can change its size. Metadata that is not named stays.\n"
                 "The network flags replace the whole policy, and cut what it forbids.\n",
        .example = "berth update build --metadata owner=ci --auto-lifecycle policy.json",
        .groups = SETTINGS_UPDATE,
        .check = check_update,
        .request = request_update,
    },
    {
        .name = "set-timeout",
        .operands = "SANDBOX DURATION",
        .summary = "Set a sandbox's idle timeout, and count it from now",
        .notes =
            "It does not wake the sandbox. A policy of several stages needs \"berth update\".\n",
        .example = "berth set-timeout build 2h",
        .check = check_timeout,
        .request = request_timeout,
    },
    {0},
};
