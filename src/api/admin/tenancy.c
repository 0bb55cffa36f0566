/* Handlers for organisations' limits and usage. tenancy.json in space/openapi/ describes them. */
#include "api/admin/admin.h"
#include "base/clock.h"
#include "base/text.h"
#include "control/accounts/accounts.h"
#include "control/tenancy/drain.h"
#include "control/tenancy/limits.h"

static int find_organisation(const struct api_call *call, struct organisation_id *ret_id,
                             struct error *error) {
    struct organisation organisation;
    TRY(organisation_id_parse(api_call_parameter(call, 0), ret_id, error));
    return control_get_organisation(call->control, ret_id, &organisation, error);
}

static int get_limits(struct api_call *call, struct error *error) {
    struct organisation_id id;
    AUTO(organisation_limits_clear) struct organisation_limits limits = {0};
    TRY(find_organisation(call, &id, error));
    TRY(control_get_limits(call->control, &id, &limits, error));
    return api_reply(call, 200, organisation_limits_to_json(&limits), error);
}

static int put_limits(struct api_call *call, struct error *error) {
    struct organisation_id id;
    AUTO(json_decref) json_t *body = NULL;
    AUTO(organisation_limits_clear) struct organisation_limits limits = {0};
    TRY(api_call_read_body(call, error));
    TRY(find_organisation(call, &id, error));
    TRY(api_call_parse_body(call, &body, error));
    TRY(control_set_limits(call->control, &id, body, &limits, error));
    return api_reply(call, 200, organisation_limits_to_json(&limits), error);
}

static json_t *render_usage(const struct organisation_usage *usage,
                            const struct organisation_limits *limits) {
    json_t *report = json_object();
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++) {
        int64_t limit = limits->quotas[quota];
        json_object_set_new(
            report, quota_name(quota),
            json_pack("{s:I, s:o}", "used", (json_int_t)usage->used[quota], "quota",
                      limit == QUOTA_UNLIMITED ? json_null() : json_integer(limit)));
    }

    json_t *parts = json_object();
    for (enum stored_part part = 0; part < STORED_PART_COUNT; part++)
        json_object_set_new(parts, stored_part_name(part), json_integer(usage->stored[part]));
    json_object_set_new(json_object_get(report, quota_name(QUOTA_STORED_BYTES)), "parts", parts);
    json_object_set_new(report, "bucket_bytes", json_integer((json_int_t)usage->in_bucket));
    return report;
}

static int get_usage(struct api_call *call, struct error *error) {
    struct organisation_id id;
    struct organisation_usage usage;
    AUTO(organisation_limits_clear) struct organisation_limits limits = {0};
    TRY(find_organisation(call, &id, error));
    TRY(control_get_limits(call->control, &id, &limits, error));
    TRY(control_get_usage(call->control, &id, &usage, error));
    return api_reply(call, 200, render_usage(&usage, &limits), error);
}

static int describe_failure(struct api_call *call, const char *given, json_t *failed,
                            struct error *error) {
    struct operation_id id;
    struct operation operation;
    TRY(operation_id_parse(given, &id, error));
    TRY(control_get_operation(call->control, &id, 0, &operation, error));
    json_object_set_new(failed, operation.sandbox.text, json_string(operation.failure.message));
    return 0;
}

static int drain_tenants(struct api_call *call, struct error *error) {
    uint64_t since = (uint64_t)clock_wall();
    const char *given = url_query_find(&call->query, "since");
    TRY(api_call_read_body(call, error));
    if (given && !text_to_unsigned(given, since + DAY, &since))
        return error_set(error, ERROR_INVALID, "since must be that of an earlier answer");

    AUTO(text_list_clear) struct text_list remaining = {0};
    AUTO(text_list_clear) struct text_list failures = {0};
    TRY(control_drain_tenants(call->control, (int64_t)since, &remaining, &failures, error));

    json_auto_t *failed = json_object();
    for (size_t i = 0; i < failures.count; i++)
        TRY(describe_failure(call, failures.items[i], failed, error));

    json_t *ids = json_array();
    for (size_t i = 0; i < remaining.count; i++)
        json_array_append_new(ids, json_string(remaining.items[i]));
    return api_reply(call, 200,
                     json_pack("{s:o, s:O, s:I}", "remaining", ids, "failed", failed, "since",
                               (json_int_t)since),
                     error);
}

const struct route admin_tenancy_routes[] = {
    {"GET", "/orgs/{org_id}/limits", get_limits, ROUTE_FOR_ADMINS | ROUTE_UNSCOPED, 0},
    {"PUT", "/orgs/{org_id}/limits", put_limits, ROUTE_UNSCOPED, 0},
    {"GET", "/orgs/{org_id}/usage", get_usage, ROUTE_FOR_ADMINS | ROUTE_UNSCOPED, 0},
    {"POST", "/drain", drain_tenants, ROUTE_UNSCOPED, 0},
    {0},
};
