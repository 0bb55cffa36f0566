/* What the APIs may ask about templates, their releases and their tags. The rules of control.h
 * apply. Each change is durable when it returns, and none affects a sandbox or a snapshot that
 * exists. The seed is the server's own, and changing it is ERROR_CONFLICT.
 *
 * Names mean what store/template_owners.h says. Only an operator may set `shared`, or change
 * a template that is; any other `caller` gets ERROR_FORBIDDEN. A tenant may make one of its own
 * with that name. */
#pragma once

#include "control/control.h"
#include "model/account.h"
#include "model/catalog.h"

/* Both take the values out of `change`. The first is ERROR_CONFLICT if the name is taken, and
 * both are if they would share a template that is being built. */
int control_create_template(struct control *control, const struct caller *caller, const char *name,
                            struct template_change *change, struct error *error);
int control_update_template(struct control *control, const struct caller *caller, const char *name,
                            struct template_change *change, struct error *error);

/* ERROR_FORBIDDEN unless the caller may change it. */
int template_check_caller(const struct caller *caller, const struct template *template,
                          struct error *error);

/* ERROR_CONFLICT while it has unfinished builds, or an enabled pool or policy. */
int control_delete_template(struct control *control, const struct caller *caller, const char *name,
                            struct error *error);

/* `ret_template` starts zeroed. */
int control_get_template(struct control *control, const char *name, struct template *ret_template,
                         struct error *error);

/* Appends up to `limit` names that sort after `after`, in order. */
int control_list_templates(struct control *control, const char *after, size_t limit,
                           struct text_list *names, struct error *error);

/* Newest first. `template` and `after` may be NULL. */
int control_list_releases(struct control *control, const char *template, bool only_tagged,
                          const struct release_record *after, size_t limit,
                          struct release_page *ret_page, struct error *error);

/* ERROR_UNAVAILABLE unless the server is ready. */
int control_describe_release(struct control *control, const struct template_release *release,
                             struct release_facts *ret_facts, struct error *error);

/* Returns whether there is such a release. One that is named by its digest has no tag, build or
 * size. */
int control_find_release(struct control *control, const struct template_reference *reference,
                         struct tag_record *ret_record, struct error *error);

/* In the order of their names. `ret_list` starts zeroed. */
int control_list_tags(struct control *control, const char *name, struct tag_list *ret_list,
                      struct error *error);

/* Moves all the tags, or none, to the release, the build and the size of `target`. */
int control_assign_tags(struct control *control, const struct caller *caller, const char *name,
                        const struct tag_record *target, const struct text_list *tags,
                        struct error *error);

/* Moves the tag, if another release has it. `ret_record` starts zeroed. */
int control_tag_release(struct control *control, const struct caller *caller,
                        const struct template_reference *reference, const char *tag,
                        struct release_record *ret_record, struct error *error);

/* The first leaves the release. The second takes its tags too, and is ERROR_CONFLICT while an
 * enabled pool pins it. */
int control_delete_tag(struct control *control, const struct caller *caller, const char *name,
                       const char *tag, struct error *error);
int control_delete_release(struct control *control, const struct caller *caller,
                           const struct template_reference *reference, struct error *error);
