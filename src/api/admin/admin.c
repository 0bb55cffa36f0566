#include "api/admin/admin.h"

#include "api/accounts/accounts.h"
#include "api/space/space.h"
#include "base/memory.h"
#include "base/text.h"

#define TEMPLATE "/templates/{name}"
#define BUILD TEMPLATE "/builds/{job_id}"
#define RELEASE "/template-releases/{release_id}"
#define POLICIES "/warm-pool-policies"
#define MEMBERS ROUTE_FOR_MEMBERS

/* clang-format off */
const struct route admin_routes[] = {
    {"GET",    "/blobs/{sha256}",                admin_get_blob,           MEMBERS, 0},
    {"PUT",    "/blobs/{sha256}",                admin_put_blob,           MEMBERS, 0},

    {"POST",   "/templates",                     admin_create_template,    MEMBERS, 0},
    {"GET",    "/templates",                     admin_list_templates,     MEMBERS, 0},
    {"GET",    TEMPLATE,                         admin_get_template,       MEMBERS, 0},
    {"PATCH",  TEMPLATE,                         admin_update_template,    MEMBERS, 0},
    {"DELETE", TEMPLATE,                         admin_delete_template,    MEMBERS, 0},
    {"GET",    TEMPLATE "/base-snapshot-policy", admin_get_base_policy,    MEMBERS, 0},
    {"PATCH",  TEMPLATE "/base-snapshot-policy", admin_update_base_policy, MEMBERS, 0},

    {"POST",   TEMPLATE "/builds",               admin_create_build,       MEMBERS, 0},
    {"GET",    TEMPLATE "/builds",               admin_list_builds,        MEMBERS, 0},
    {"GET",    BUILD,                            admin_get_build,          MEMBERS, 0},
    {"POST",   BUILD ":cancel",                  admin_cancel_build,       MEMBERS, 0},
    {"GET",    BUILD "/logs",                    admin_get_build_log,      MEMBERS, 0},

    {"GET",    "/template-releases",             admin_list_releases,      MEMBERS, 0},
    {"DELETE", RELEASE,                          admin_delete_release,     MEMBERS, 0},
    {"PUT",    RELEASE "/tag",                   admin_tag_release,        MEMBERS, 0},
    {"DELETE", TEMPLATE "/tags/{tag}",           admin_delete_tag,         MEMBERS, 0},

    {"GET",    "/warm-pools",                    .handle = admin_list_pools},
    {"PUT",    "/warm-pools",                    .handle = admin_put_pool},
    {"DELETE", "/warm-pools/{pool_id}",          .handle = admin_disable_pool},
    {"GET",    POLICIES,                         .handle = admin_list_pool_policies},
    {"PUT",    POLICIES,                         .handle = admin_put_pool_policy},
    {"DELETE", POLICIES "/{policy_id}",          .handle = admin_disable_pool_policy},
    {0},
};
/* clang-format on */

static int get_document(struct api_call *call, struct error *error) {
    const struct space *space = call->context;
    return api_reply_encoded(call, 200, &space->documents.admin, error);
}

static const struct route open_routes[] = {
    {"GET", "/openapi.json", .handle = get_document},
    {0},
};

struct route *admin_join_routes(void) {
    static const struct route *const tables[] = {admin_routes, admin_account_routes,
                                                 admin_tenancy_routes, admin_node_routes};
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        for (const struct route *route = tables[i]; route->method; route++)
            count++;

    struct route *joined = NEW_ARRAY(struct route, count + 1);
    struct route *next = joined;
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        for (const struct route *route = tables[i]; route->method; route++)
            *next++ = *route;
    return joined;
}

static int authorize(const struct api_call *call, struct error *error) {
    const struct route *route = call->match.route;
    const struct caller *caller = &call->caller;
    if (caller_is_operator(caller))
        return 0;
    if (!(route->flags & (ROUTE_FOR_ADMINS | ROUTE_FOR_MEMBERS)))
        return error_set(error, ERROR_FORBIDDEN,
                         "only an operator may do this: an organization_admin of the organisation "
                         "that manages the installation");

    if (text_after(route->path, "/orgs/{")) {
        struct organisation_id id;
        TRY(organisation_id_parse(api_call_parameter(call, 0), &id, error));
        if (!text_equal(id.text, caller->organisation.text))
            return error_set(error, ERROR_NOT_FOUND, "there is no organisation %s", id.text);
    }
    if (caller->role != ROLE_ADMIN && !(route->flags & ROUTE_FOR_MEMBERS))
        return error_set(error, ERROR_FORBIDDEN,
                         "only an organization_admin may do this, and the token is a member's");
    return 0;
}

/* Authentication precedes routing, but fails in the route's form. */
static bool has_plain_errors(const struct route *routes, const char *method, const char *path) {
    AUTO(route_match_clear) struct route_match match = {0};
    return route_find(routes, method, path, &match, NULL) >= 0 &&
           (match.route->flags & ROUTE_PLAIN_ERRORS);
}

int admin_serve(struct api_call *call, const char *path, struct error *error) {
    const struct space *space = call->context;
    const char *rest = text_after(path, "/v1");
    if (!rest) {
        TRY(api_call_route(call, open_routes, path, error));
        return call->match.route->handle(call, error);
    }

    call->has_plain_errors = has_plain_errors(space->admin_routes, call->request->method, rest);
    TRY(api_call_authenticate(call, error));
    TRY(api_call_route(call, space->admin_routes, rest, error));
    TRY(authorize(call, error));

    AUTO(scope_end) struct scope unscoped = {0};
    if ((call->match.route->flags & ROUTE_UNSCOPED) && caller_is_operator(&call->caller))
        unscoped = scope_enter(NULL);
    return call->match.route->handle(call, error);
}
