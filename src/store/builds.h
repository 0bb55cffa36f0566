/* Builds, their plans and their logs. The rules of store.h apply; those that change several rows
 * are for use inside a transaction. store/template_owners.h says whose they are, and each `keep`
 * is for one organisation. */
#pragma once

#include "model/build_job.h"
#include "store/store.h"

/* A log keeps its end, in which each line counts for its text and for its row. */
#define BUILD_LOG_SIZE_MAX (2 * MIB)
#define BUILD_LINE_OVERHEAD 64

int store_add_build(struct store *store, const struct build_job *job, const struct build_plan *plan,
                    struct error *error);

/* The plan of one that has ended is dropped. */
int store_update_build(struct store *store, const struct build_job *job, struct error *error);

/* The first replaces what `ret_job` held. */
int store_get_build(struct store *store, const struct build_id *id, struct build_job *ret_job,
                    struct error *error);
int store_get_build_plan(struct store *store, const struct build_id *id,
                         struct build_plan *ret_plan, struct error *error);

/* Newest first, from just after `after`, which may be NULL. */
int store_list_builds(struct store *store, const char *template, const struct build_id *after,
                      size_t limit, struct build_page *ret_page, struct error *error);

/* Oldest first. `template` may be NULL. */
int store_list_unfinished_builds(struct store *store, const char *template, size_t limit,
                                 struct build_page *ret_page, struct error *error);

int store_count_unfinished_builds(struct store *store, struct error *error);

/* Drops those that ended before `ended_before`, and all but the `keep` that ended last. */
int store_expire_builds(struct store *store, int64_t ended_before, unsigned keep,
                        struct error *error);

/* They get the next numbers, whatever their `sequence` says. */
int store_add_build_lines(struct store *store, const struct build_id *id,
                          const struct build_line *lines, size_t count, struct error *error);

/* Those after the sequence number `after`. Replaces what `ret_lines` held. */
int store_list_build_lines(struct store *store, const struct build_id *id, int64_t after,
                           size_t limit, struct build_lines *ret_lines, struct error *error);

/* ---- build_inputs.c: what a client leaves ahead of a build ---- */

/* Of `job`, only the id, template, tags, size and created_at are kept. All but the `keep` newest
 * go.
 */
int store_add_reservation(struct store *store, const struct build_job *job, unsigned keep,
                          struct error *error);

/* Returns whether the template has a reservation, or a build on record. */
int store_has_builds_named(struct store *store, const char *template, struct error *error);

/* Returns whether there is one, and replaces what `ret_job` held. */
int store_find_reservation(struct store *store, const struct build_id *id,
                           struct build_job *ret_job, struct error *error);

/* ERROR_CONFLICT if it has gone. */
int store_take_reservation(struct store *store, const struct build_id *id, struct error *error);

/* Replaces what the key stood for. All but the `keep` newest keys go. */
int store_put_upload_key(struct store *store, const char *template, const char *key,
                         const struct digest *blob, unsigned keep, struct error *error);

/* Returns whether there is one. Its blob may have expired. */
int store_find_upload_key(struct store *store, const char *template, const char *key,
                          struct digest *ret_blob, struct error *error);
