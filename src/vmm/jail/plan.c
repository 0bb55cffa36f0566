#include "vmm/jail/plan.h"

#include <limits.h>

/* clang-format off */
DEFINE_SCHEMA(text_schema, struct text_item,
    FIELD(struct text_item, text, PATH, 0, PATH_MAX));

DEFINE_SCHEMA(mount_schema, struct jail_mount,
    FIELD(struct jail_mount, kind, INTEGER, 0, MOUNT_PROC),
    FIELD(struct jail_mount, source, PATH, 0, PATH_MAX),
    FIELD(struct jail_mount, target, PATH, 1, PATH_MAX));

DEFINE_SCHEMA(plan_schema, struct jail_plan,
    FIELD(struct jail_plan, mode, INTEGER, 0, JAIL_OWN_UID),
    FIELD(struct jail_plan, folder, PATH, 1, PATH_MAX),
    FIELD_OF(struct jail_plan, mounts, LIST, 0, JAIL_MOUNTS_MAX, mount_schema),
    FIELD_OF(struct jail_plan, cgroups, LIST, 0, 4, text_schema),
    FIELD(struct jail_plan, cgroups_unified, INTEGER, 0, 1),
    FIELD(struct jail_plan, tap, INTEGER, 0, TAP_LISTENED_TO),
    FIELD(struct jail_plan, tap_fd, INTEGER, 0, 64));

DEFINE_SCHEMA(order_schema, struct jail_order,
    FIELD_OF(struct jail_order, arguments, LIST, 0, 256, text_schema),
    FIELD_OF(struct jail_order, environment, LIST, 0, 16, text_schema),
    FIELD_OF(struct jail_order, mounts, LIST, 0, JAIL_MOUNTS_MAX, mount_schema),
    FIELD(struct jail_order, file_size_limit, INTEGER, 0, INT64_MAX));
/* clang-format on */

const struct schema *const jail_plan_schema = &plan_schema;
const struct schema *const jail_order_schema = &order_schema;
