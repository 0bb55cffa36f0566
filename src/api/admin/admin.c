#include "api/admin/admin.h"

#include "api/space/space.h"
#include "base/text.h"

#define TEMPLATE "/templates/{name}"
#define BUILD TEMPLATE "/builds/{job_id}"
#define RELEASE "/template-releases/{release_id}"
#define POLICIES "/warm-pool-policies"

/* clang-format off */
const struct route admin_routes[] = {
    {"GET",    "/blobs/{sha256}",                .handle = admin_get_blob},
    {"PUT",    "/blobs/{sha256}",                .handle = admin_put_blob},

    {"POST",   "/templates",                     .handle = admin_create_template},
    {"GET",    "/templates",                     .handle = admin_list_templates},
    {"GET",    TEMPLATE,                         .handle = admin_get_template},
    {"PATCH",  TEMPLATE,                         .handle = admin_update_template},
    {"DELETE", TEMPLATE,                         .handle = admin_delete_template},
    {"GET",    TEMPLATE "/base-snapshot-policy", .handle = admin_get_base_policy},
    {"PATCH",  TEMPLATE "/base-snapshot-policy", .handle = admin_update_base_policy},

    {"POST",   TEMPLATE "/builds",               .handle = admin_create_build},
    {"GET",    TEMPLATE "/builds",               .handle = admin_list_builds},
    {"GET",    BUILD,                            .handle = admin_get_build},
    {"POST",   BUILD ":cancel",                  .handle = admin_cancel_build},
    {"GET",    BUILD "/logs",                    .handle = admin_get_build_log},

    {"GET",    "/template-releases",             .handle = admin_list_releases},
    {"DELETE", RELEASE,                          .handle = admin_delete_release},
    {"PUT",    RELEASE "/tag",                   .handle = admin_tag_release},
    {"DELETE", TEMPLATE "/tags/{tag}",           .handle = admin_delete_tag},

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

int admin_serve(struct api_call *call, const char *path, struct error *error) {
    const char *rest = text_after(path, "/v1");
    if (rest)
        TRY(api_call_authenticate(call, error));
    TRY(api_call_route(call, rest ? admin_routes : open_routes, rest ?: path, error));
    return call->match.route->handle(call, error);
}
