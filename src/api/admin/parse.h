/* The bodies of the admin API. Each refuses fields that it does not know. Results start zeroed, and
 * need clearing either way. */
#pragma once

#include "api/call.h"
#include "model/build_job.h"
#include "model/catalog.h"
#include "model/pool_rule.h"

/* Reads the call's body. No error quotes it, since it may hold secrets. */
int admin_read_body(struct api_call *call, json_t **ret_body, struct error *error);

/* With `is_new` the body has a name too, which goes in change->values. A member that is null sets
 * the default. */
int admin_parse_template(json_t *body, bool is_new, struct template_change *change,
                         struct error *error);

/* Sets a member of `size` from the field that is `prefix` and its name, if that is there. */
int admin_parse_dimension(const json_t *body, const char *prefix, const char *dimension,
                          struct resources *size, struct error *error);

int admin_parse_base_policy(json_t *body, struct template_change *change, struct error *error);

/* Leaves the template's name and the profiles alone. */
int admin_parse_build(json_t *body, struct build_order *order, struct error *error);

/* Both leave the id and the times alone. */
int admin_parse_pool(json_t *body, struct pool_rule *rule, struct error *error);
int admin_parse_pool_policy(json_t *body, struct pool_rule *rule, struct error *error);
