/* What the APIs may ask about warm pools. The rules of control.h apply. Each change is durable, and
 * the node has its new orders, when it returns. All are ERROR_UNAVAILABLE unless the server is
 * ready. */
#pragma once

#include "control/control.h"
#include "control/pool_plan.h"

/* Replaces the rule of the same kind, template, pin and size, or adds one. The pin may be the start
 * of a digest. Completes that, the id and the times. */
int control_put_pool_rule(struct control *control, struct pool_rule *rule, struct error *error);

/* Its record stays, until another needs the room. */
int control_disable_pool_rule(struct control *control, const char *id, struct error *error);

/* Both results start zeroed. The second has the pools by demand too. */
int control_list_pool_rules(struct control *control, struct pool_rules *rules, struct error *error);
int control_list_pools(struct control *control, struct pool_plan *pools, struct error *error);
