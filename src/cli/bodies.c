#include "cli/bodies.h"

#include <string.h>

#include "cli/names.h"

json_t *body_number(unsigned number) {
    return number > 0 ? json_integer(number) : NULL;
}

json_t *body_resources(const struct settings *settings) {
    if (!settings->vcpu && !settings->memory_mib && !settings->disk_mib)
        return NULL;

    /* clang-format off */
    return json_pack("{s:o*, s:o*, s:o*}",
        "vcpu",       body_number(settings->vcpu),
        "memory_mib", body_number(settings->memory_mib),
        "disk_mib",   body_number(settings->disk_mib));
    /* clang-format on */
}

json_t *body_assignments(const struct text_list *assignments) {
    json_t *object = assignments->count > 0 ? json_object() : NULL;
    for (size_t i = 0; i < assignments->count; i++) {
        const char *entry = assignments->items[i];
        size_t length = strcspn(entry, "=");
        json_object_setn_new(object, entry, length, json_string(entry + length + 1));
    }
    return object;
}

int body_check_sandbox(const struct settings *settings, struct error *error) {
    if (settings->allowed_hosts.count > 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "--allow (BERTH_ALLOW) is not available yet: this version has no gateway, "
                         "so a sandbox cannot reach any host");
    if (settings->idle_action && !settings->idle_timeout)
        return error_set(error, ERROR_INVALID, "--idle-action needs --idle-timeout");
    return 0;
}

int body_for_sandbox(struct remote *remote, const struct settings *settings, json_t **ret_body,
                     struct error *error) {
    struct snapshot_id snapshot;
    if (settings->snapshot)
        TRY(names_find_snapshot(remote, settings->snapshot, &snapshot, error));

    /* clang-format off */
    *ret_body = json_pack("{s:s*, s:s*, s:s*, s:o*, s:o*, s:s*, s:s*, s:O*}",
        "template",       settings->snapshot ? NULL : settings->template,
        "snapshot_id",    settings->snapshot ? snapshot.text : NULL,
        "name",           settings->name,
        "resources",      body_resources(settings),
        "metadata",       body_assignments(&settings->metadata),
        "idle_timeout",   settings->idle_timeout,
        "idle_action",    settings->idle_action,
        "auto_lifecycle", settings->auto_lifecycle);
    /* clang-format on */
    return *ret_body ? 0 : error_set(error, ERROR_INTERNAL, "cannot put the request into JSON");
}

json_t *body_for_command(const struct settings *settings, char *const *words) {
    json_t *command = json_array();
    for (; *words; words++)
        json_array_append_new(command, json_string(*words));

    /* clang-format off */
    return json_pack("{s:o, s:o*, s:s*, s:s*, s:s*}",
        "command", command,
        "env",     body_assignments(&settings->environment),
        "user",    settings->user,
        "cwd",     settings->cwd,
        "timeout", settings->timeout);
    /* clang-format on */
}
