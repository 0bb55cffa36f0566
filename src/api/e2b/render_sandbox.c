#include "api/e2b/render_sandbox.h"

#include "api/e2b/address.h"
#include "api/e2b/options.h"
#include "api/e2b/volume_mounts.h"
#include "base/text.h"
#include "model/metadata.h"

/* E2B once named a sandbox's host here, and its clients still insist on the field. */
#define CLIENT_ID "berth"

/* `endAt` cannot be null. This is 9999-01-01, which Python can still move to any time zone. */
#define NO_END ((int64_t)253370764800 * SECOND)

static json_t *render_time(int64_t wall) {
    return json_string(timestamp_format(wall).text);
}

/* Takes over both. */
static json_t *merge(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *render_identity(const struct sandbox *sandbox) {
    const struct sandbox_request *request = &sandbox->request;
    json_auto_t *options = e2b_options_of(sandbox);
    const char *template =
        json_string_value(json_object_get(options, "templateID")) ?: request->template;
    AUTO_FREE char *alias = text_from_bytes(template, strcspn(template, ":@"));
    struct resources size = resources_with_defaults(request->resources);

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:i, s:i}",
        "sandboxID",   e2b_id_of(&sandbox->id).text,
        "templateID",  template,
        "alias",       alias,
        "clientID",    CLIENT_ID,
        "envdVersion", ENVD_VERSION,
        "cpuCount",    (int)size.vcpu,
        "memoryMB",    (int)size.memory_mib);
    /* clang-format on */
}

static json_t *render_access(const struct api_call *call, const struct sandbox_id *id) {
    const struct e2b *e2b = call->context;
    AUTO_FREE char *authority = site_port_authority(e2b->site);

    /* clang-format off */
    return json_pack("{s:s, s:s, s:s}",
        "domain",             authority ?: site_domain(e2b->site),
        "envdAccessToken",    e2b_token(call->control, E2B_ENVD_TOKEN, id).text,
        "trafficAccessToken", e2b_token(call->control, E2B_TRAFFIC_TOKEN, id).text);
    /* clang-format on */
}

json_t *e2b_render_connection(const struct api_call *call, const struct sandbox *sandbox) {
    return merge(render_identity(sandbox), render_access(call, &sandbox->id));
}

/* When its run will end, or did. */
static int64_t end_of(const struct sandbox *sandbox) {
    const struct lifetime *lifetime = &sandbox->request.lifetime;
    if (lifetime->ends_at || lifetime->rests_since)
        return lifetime->ends_at ?: lifetime->rests_since;
    if (!sandbox_state_leads_to_running(sandbox->state))
        return sandbox->updated_at;

    int64_t idle = idle_next_deadline(&sandbox->request.idle, &sandbox->activity, sandbox->state);
    return MIN(idle, NO_END);
}

json_t *e2b_render_listed(const struct sandbox *sandbox) {
    const struct sandbox_request *request = &sandbox->request;
    int64_t retention = request->lifetime.retention;
    int64_t retained_until = lifetime_retained_until(&request->lifetime);

    /* clang-format off */
    return merge(render_identity(sandbox), json_pack("{s:s, s:o, s:o, s:i, s:o, s:o, s:o, s:o}",
        "state",        sandbox_state_leads_to_running(sandbox->state) ? "running" : "paused",
        "startedAt",    render_time(sandbox->created_at),
        "endAt",        render_time(end_of(sandbox)),
        "diskSizeMB",   (int)resources_with_defaults(request->resources).disk_mib,
        "metadata",     metadata_as_texts(request->metadata),
        "volumeMounts", e2b_render_volume_mounts(&sandbox->request),
        "expiresAt",    retained_until != IDLE_NEVER ? render_time(retained_until) : json_null(),
        "pausedRetentionSeconds", retention ? json_integer(retention / SECOND) : json_null()));
    /* clang-format on */
}

/* Without a lifetime, what ends its run is its idle policy. */
static bool pauses_at_the_end(const struct sandbox_request *request) {
    if (request->lifetime.action != IDLE_NOTHING)
        return request->lifetime.action != IDLE_DELETE;
    return !idle_policy_is_simple(&request->idle) || request->idle.stages[0].action != IDLE_DELETE;
}

static const char *pause_mode(enum sandbox_state state) {
    if (state == SANDBOX_PAUSED || state == SANDBOX_SUSPENDED)
        return "full";
    return state == SANDBOX_STOPPED || state == SANDBOX_FAILED ? "filesystem" : NULL;
}

json_t *e2b_render_detail(const struct api_call *call, const struct sandbox *sandbox) {
    json_auto_t *options = e2b_options_of(sandbox);

    /* clang-format off */
    json_t *detail = json_pack("{s:O?, s:O*, s:s*, s:{s:s, s:b}}",
        "allowInternetAccess", json_object_get(options, "allow_internet_access"),
        "network",             json_object_get(options, "network"),
        "pauseMode",           pause_mode(sandbox->state),
        "lifecycle",
            "onTimeout",  pauses_at_the_end(&sandbox->request) ? "pause" : "kill",
            "autoResume", sandbox->request.idle.wakes_on_access);
    /* clang-format on */
    return merge(merge(e2b_render_listed(sandbox), render_access(call, &sandbox->id)), detail);
}
