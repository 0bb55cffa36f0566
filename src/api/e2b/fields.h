/* What the control plane's bodies and queries have in common. */
#pragma once

#include "api/call.h"

/* Refuses a member of `object` that is not null and not among `known`, which ends with NULL.
 * `path` is how errors name the object: "" for a body, or such as "autoResume.". */
int e2b_check_members(const json_t *object, const char *path, const char *const *known,
                      struct error *error);

/* The same for the query's parameters. */
int e2b_check_query(const struct api_call *call, const char *const *known, struct error *error);

#define E2B_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Parses a body that may be empty, and checks its members. */
int e2b_parse_body(struct api_call *call, const char *const *known, json_t **ret_body,
                   struct error *error);

/* Reads `cpuCount` and `memoryMB`, if they are there. */
int e2b_get_size(const json_t *body, struct resources *size, struct error *error);

/* Whole seconds from `least`, as milliseconds. Returns 0, and leaves the output alone, if it is
 * absent. */
int e2b_get_seconds(const json_t *object, const char *field, int64_t least, int64_t *ret_duration,
                    struct error *error);

/* The same for a parameter of the query, which is a number up to `max`. */
int e2b_query_number(const struct api_call *call, const char *name, int64_t max, int64_t *ret_value,
                     struct error *error);

/* Reads `limit` and `nextToken`. *ret_after is allocated, and NULL on the first page. */
int e2b_page_parse(const struct api_call *call, const char *collection, size_t *ret_limit,
                   char **ret_after, struct error *error);

/* Answers 200, and takes over `items`. `last` is the position to go on after; NULL at the end. */
int e2b_page_reply(struct api_call *call, const char *collection, json_t *items, const char *last,
                   struct error *error);
