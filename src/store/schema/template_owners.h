/* A step of store/migrations.c. In all these tables but the builds' two, a template is named by its
 * key; see store/template_keys.h. */
#pragma once

#include "model/organisation_id.h"

#define ADD_TEMPLATE_OWNER(table) \
    "ALTER TABLE " table " ADD organisation TEXT NOT NULL DEFAULT '" MANAGING_ORGANISATION_TEXT "';"

/* clang-format off */
#define SCHEMA_TEMPLATE_OWNERS                                                                  \
    ADD_TEMPLATE_OWNER("templates")                                                             \
    ADD_TEMPLATE_OWNER("template_releases")                                                     \
    ADD_TEMPLATE_OWNER("builds")                                                                \
    ADD_TEMPLATE_OWNER("build_reservations")                                                    \
    ADD_TEMPLATE_OWNER("upload_keys")                                                           \
    "ALTER TABLE templates ADD shared INTEGER NOT NULL DEFAULT 0;"                              \
    "ALTER TABLE template_releases ADD size_bytes BIGINT NOT NULL DEFAULT 0;"                   \
    "CREATE INDEX templates_by_owner ON templates (organisation, name);"                        \
    "CREATE INDEX template_releases_by_owner ON template_releases (organisation, created_at);"  \
    "CREATE INDEX builds_by_owner ON builds (organisation, template, id);"                      \
    "CREATE INDEX build_reservations_by_owner ON build_reservations (organisation, id);"        \
    "CREATE INDEX upload_keys_by_owner ON upload_keys (organisation, sequence);"
/* clang-format on */
