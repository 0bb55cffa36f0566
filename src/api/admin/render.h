/* The admin API's objects. Each function gives a new value, or NULL if it could not be built. */
#pragma once

#include <jansson.h>

#include "control/pool_plan.h"
#include "model/build_job.h"
#include "model/catalog.h"

/* Takes over `variants`, an array of the next. */
json_t *admin_render_template(const struct template *template, json_t *variants);
json_t *admin_render_variant(const struct release_record *record, const char *tag,
                             const struct release_facts *facts);

json_t *admin_render_base_policy(const struct template *template);
json_t *admin_render_pool(const struct pool_entry *pool);
json_t *admin_render_pool_policy(const struct pool_rule *rule);

/* It shows those of `pools` that are in force for it. */
json_t *admin_render_release(const struct release_record *record, const struct release_facts *facts,
                             const struct pool_plan *pools);

json_t *admin_render_build(const struct build_job *job);
json_t *admin_render_line(const struct build_line *line);

/* A release's id is its reference by digest. It is allocated. */
char *admin_release_id(const struct release_record *record);
