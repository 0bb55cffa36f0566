/* Templates, their releases and their tags. The rules of store.h apply; those that change several
 * rows are for use inside a transaction. store/template_owners.h says whose a name is. */
#pragma once

#include "model/catalog.h"
#include "store/store.h"

/* Returns whether there is one, and replaces what `ret_template` held. */
int store_find_template(struct store *store, const char *name, struct template *ret_template,
                        struct error *error);

/* The same, but never one that is only shared. */
int store_find_own_template(struct store *store, const char *name, struct template *ret_template,
                            struct error *error);

/* Adds it, or writes all of it. */
int store_put_template(struct store *store, const struct template *template, struct error *error);

/* With its releases, its tags, its builds and what was left for those. */
int store_remove_template(struct store *store, const char *name, struct error *error);

/* Appends up to `limit` names that sort after `after`, in order. */
int store_list_template_names(struct store *store, const char *after, size_t limit,
                              struct text_list *names, struct error *error);

/* Shared ones do not count. */
int store_count_templates(struct store *store, struct error *error);

/* Replaces what `ret_record` held. */
int store_get_release(struct store *store, const char *template, const struct digest *digest,
                      struct release_record *ret_record, struct error *error);

/* Newest first. `template` and `after` may be NULL, and the tags of `after` are not looked at. */
int store_list_releases(struct store *store, const char *template, bool only_tagged,
                        const struct release_record *after, size_t limit,
                        struct release_page *ret_page, struct error *error);

/* With its tags. */
int store_remove_release(struct store *store, const char *template, const struct digest *digest,
                         struct error *error);

/* Removes a template's releases that have no tag, but for the `keep` newest and those that an
 * enabled pool pins. */
int store_prune_releases(struct store *store, const char *template, unsigned keep,
                         struct error *error);

int store_set_release_size(struct store *store, const char *template, const struct digest *digest,
                           int64_t bytes, struct error *error);

/* Writes the build, the size and the time of a tag that is there. */
int store_annotate_tag(struct store *store, const char *template, const struct tag_record *record,
                       struct error *error);

/* In the order of their names. With a `tag`, only that one. Those of a template that is only shared
 * name no build. `ret_list` starts zeroed. */
int store_list_tags(struct store *store, const char *template, const char *tag,
                    struct tag_list *ret_list, struct error *error);

int store_remove_tag(struct store *store, const char *template, const char *tag,
                     struct error *error);
int store_count_tags(struct store *store, const char *template, struct error *error);

int store_set_sandbox_release(struct store *store, const struct sandbox_id *id,
                              const struct template_release *release, struct error *error);

/* Of all organisations, in any scope. */
int store_list_tagged_digests(struct store *store, struct text_list *digests, struct error *error);
