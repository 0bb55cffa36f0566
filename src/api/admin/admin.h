/* The admin API: accounts, nodes, templates, their builds, the blobs that those are made from, and
 * warm pools. It is served on the management listener, with that API's tokens; a route's flags say
 * who may call it. The `x-admin` parts in space/openapi/ describe it. */
#pragma once

#include "api/call.h"

#define ADMIN_BASE "/admin/api"

/* `path` is what follows ADMIN_BASE. */
int admin_serve(struct api_call *call, const char *path, struct error *error);

/* Under ADMIN_BASE "/v1". A handler that wants the body reads it. */
extern const struct route admin_routes[], admin_tenancy_routes[], admin_node_routes[];

/* Those and admin_account_routes as one table, allocated. */
struct route *admin_join_routes(void);

/* blobs.c */
route_handler admin_get_blob;
route_handler admin_put_blob;

/* Stores the request's body. If `digest` is empty it is filled in, and otherwise it must be right.
 */
int admin_receive_blob(struct api_call *call, struct digest *digest, uint64_t *ret_size,
                       struct error *error);

/* builds.c */
route_handler admin_create_build;
route_handler admin_list_builds;
route_handler admin_get_build;
route_handler admin_cancel_build;
route_handler admin_get_build_log;

/* pools.c */
route_handler admin_list_pools;
route_handler admin_put_pool;
route_handler admin_disable_pool;
route_handler admin_list_pool_policies;
route_handler admin_put_pool_policy;
route_handler admin_disable_pool_policy;

/* releases.c */
route_handler admin_list_releases;
route_handler admin_tag_release;
route_handler admin_delete_release;
route_handler admin_delete_tag;

/* templates.c; the first two also serve /v1/templates */
route_handler admin_list_templates;
route_handler admin_get_template;
route_handler admin_create_template;
route_handler admin_update_template;
route_handler admin_delete_template;
route_handler admin_get_base_policy;
route_handler admin_update_base_policy;
