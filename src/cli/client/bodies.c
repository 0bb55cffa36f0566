#include "cli/client/bodies.h"

#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_volume.h"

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

int body_network_policy(const struct settings *settings, json_t **ret_policy, struct error *error) {
    AUTO(network_policy_clear) struct network_policy policy = {.allows_by_default =
                                                                   settings->allow_all};
    TRY(destinations_from_flag("--allow", &settings->allowed_hosts, &policy.allow, error));
    TRY(destinations_from_flag("--deny", &settings->denied_hosts, &policy.deny, error));

    bool given = policy.allows_by_default || policy.allow.count > 0 || policy.deny.count > 0;
    if (given && settings->network_policy)
        return error_set(error, ERROR_INVALID,
                         "--network-policy cannot be given with --allow, --deny or --allow-all, "
                         "nor with their variables");
    *ret_policy = given ? network_policy_to_json(&policy) : json_incref(settings->network_policy);
    return 0;
}

int body_check_sandbox(const struct settings *settings, struct error *error) {
    json_auto_t *policy = NULL;
    TRY(body_network_policy(settings, &policy, error));
    if (settings->idle_action && !settings->idle_timeout)
        return error_set(error, ERROR_INVALID, "--idle-action needs --idle-timeout");
    return 0;
}

static json_t *body_volume_mounts(const struct text_list *flags) {
    json_t *mounts = flags->count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < flags->count; i++) {
        AUTO_FREE char *volume = text_duplicate(flags->items[i]);
        char *rest = volume;
        strsep(&rest, ":");
        const char *path = strsep(&rest, ":");
        bool read_only = rest && text_equal(rest, "ro");

        json_array_append_new(mounts,
                              json_pack("{s:s, s:s, s:s}", "volume_id", volume, "mount", path,
                                        "permissions", read_only ? "read_only" : "read_write"));
    }
    return mounts;
}

/* The server takes a name or a whole id, and reports one that it does not know. */
static int complete_volume_ids(struct remote *remote, const json_t *mounts, struct error *error) {
    for (size_t i = 0; i < json_array_size(mounts); i++) {
        json_t *mount = json_array_get(mounts, i);
        const char *text = remote_text(mount, "volume_id");
        if (!names_start_an_id(&volume_naming, text))
            continue;

        struct volume_id id;
        int result = remote_volume_find(remote, text, &id, error);
        if (result >= 0)
            json_object_set_new(mount, "volume_id", json_string(id.text));
        else if (result != -ERROR_NOT_FOUND)
            return result;
    }
    return 0;
}

int body_for_sandbox(struct remote *remote, const struct settings *settings, json_t **ret_body,
                     struct error *error) {
    struct snapshot_id snapshot;
    if (settings->snapshot)
        TRY(names_find_snapshot(remote, settings->snapshot, &snapshot, error));

    json_auto_t *mounts = body_volume_mounts(&settings->volumes);
    TRY(complete_volume_ids(remote, mounts, error));

    json_t *policy = NULL;
    TRY(body_network_policy(settings, &policy, error));

    /* clang-format off */
    *ret_body = json_pack("{s:s*, s:s*, s:s*, s:o*, s:o*, s:s*, s:s*, s:O*, s:o*, s:o*}",
        "template",       settings->snapshot ? NULL : settings->template,
        "snapshot_id",    settings->snapshot ? snapshot.text : NULL,
        "name",           settings->name,
        "resources",      body_resources(settings),
        "metadata",       body_assignments(&settings->metadata),
        "idle_timeout",   settings->idle_timeout,
        "idle_action",    settings->idle_action,
        "auto_lifecycle", settings->auto_lifecycle,
        "volume_mounts",  json_incref(mounts),
        "network_policy", policy);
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
