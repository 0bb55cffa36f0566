#include "base/text.h"
#include "cli/client/names.h"
#include "cli/client/remote_list.h"
#include "cli/template/remote_build.h"
#include "cli/template/routes.h"
#include "cli/text/output.h"
#include "cli/verbs.h"
#include "model/template.h"
#include "oci/reference.h"

/* As much of a digest as a reference needs. */
static char *cell_digest(const json_t *value) {
    return text_format("%.19s", json_string_value(value) ?: "");
}

static const struct column tag_columns[] = {
    {.heading = "TEMPLATE", .path = "reference"},
    {.heading = "DIGEST", .path = "content_hash", .format = cell_digest},
    {.heading = "SIZE", .path = "artifact_size_bytes", .format = cell_bytes},
    {.heading = "BUILT", .path = "built_at", .format = cell_time},
    {.heading = "DESCRIPTION", .path = "description"},
    {0},
};

static const struct column release_columns[] = {
    {.heading = "DIGEST", .path = "content_hash"},
    {.heading = "BUILT", .path = "created_at", .format = cell_time},
    {.heading = "TAGS", .path = "tags", .format = cell_words},
    {0},
};

static char *cell_references(const json_t *variants) {
    json_auto_t *words = json_array();
    for (size_t i = 0; i < json_array_size(variants); i++)
        json_array_append(words, json_object_get(json_array_get(variants, i), "reference"));
    return cell_words(words);
}

static const struct column template_fields[] = {
    {.heading = "name", .path = "name"},
    {.heading = "description", .path = "description"},
    {.heading = "shared", .path = "shared"},
    {.heading = "tags", .path = "variants", .format = cell_references},
    {0},
};

static const struct column build_columns[] = {
    {.heading = "JOB", .path = "job_id"},
    {.heading = "STATE", .path = "state"},
    {.heading = "CREATED", .path = "created_at", .format = cell_time},
    {.heading = "ERROR", .path = "error"},
    {0},
};

static const struct naming build_naming = {"build", "build_", "job_id", "job_id",
                                           "template builds"};

/* One with no tag has a row too, or nothing would show that it takes up room. */
static json_t *rows_for(const json_t *templates) {
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(templates); i++) {
        const json_t *template = json_array_get(templates, i);
        const json_t *variants = json_object_get(template, "variants");
        for (size_t j = 0; j < MAX(json_array_size(variants), 1); j++) {
            json_t *row = json_pack("{s:s, s:s}", "reference", remote_text(template, "name"),
                                    "description", remote_text(template, "description"));
            json_object_update(row, json_array_get(variants, j));
            json_array_append_new(rows, row);
        }
    }
    return rows;
}

static int list_releases(struct remote *remote, const char *name, json_t **ret_releases,
                         struct error *error) {
    json_auto_t *template = NULL;
    AUTO_FREE char *path = text_format(RELEASES_ROUTE "?template_name=%s", name);
    TRY(remote_get(remote, &template, error, TEMPLATES_ROUTE "/%s", name));
    return remote_list(remote, path, ret_releases, error);
}

static int request_list(struct invocation *invocation, struct error *error) {
    json_auto_t *items = NULL;
    if (invocation->operands[0]) {
        struct template_reference reference;
        TRY(template_reference_parse(invocation->operands[0], &reference, error));
        TRY(list_releases(&invocation->remote, reference.name, &items, error));
        output_list(invocation->settings, release_columns, items);
    } else {
        TRY(remote_list(&invocation->remote, "/v1/templates", &items, error));
        json_auto_t *rows = rows_for(items);
        output_list(invocation->settings, tag_columns, invocation->settings->json ? items : rows);
    }
    return EXIT_SUCCESS;
}

static bool is_meant(const json_t *release, const struct template_reference *reference) {
    const char *digits = text_after(remote_text(release, "content_hash"), DIGEST_PREFIX) ?: "";
    if (*reference->digest.text)
        return text_after(digits, reference->digest.text) != NULL;

    const json_t *tags = json_object_get(release, "tags");
    for (size_t i = 0; i < json_array_size(tags); i++)
        if (text_equal(json_string_value(json_array_get(tags, i)) ?: "", reference->tag))
            return true;
    return false;
}

static int find_release(struct remote *remote, const char *text, char **ret_path,
                        struct error *error) {
    struct template_reference reference;
    json_auto_t *releases = NULL;
    TRY(template_reference_parse(text, &reference, error));
    TRY(list_releases(remote, reference.name, &releases, error));

    const json_t *found = NULL;
    for (size_t i = 0; i < json_array_size(releases); i++) {
        if (!is_meant(json_array_get(releases, i), &reference))
            continue;
        if (found)
            return error_set(error, ERROR_INVALID, "%s could be several releases", text);
        found = json_array_get(releases, i);
    }
    if (!found)
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no release %s; see \"berth template ls %s\"", text,
                         reference.name);

    AUTO_FREE char *id = remote_escape(remote_text(found, "id"));
    *ret_path = text_format(RELEASES_ROUTE "/%s", id);
    return 0;
}

static int delete_one(struct invocation *invocation, const char *text, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct template_reference reference;
    AUTO_FREE char *path = NULL;
    TRY(template_reference_parse(text, &reference, error));
    if (*reference.digest.text)
        TRY(find_release(remote, text, &path, error));
    else if (strchr(text, ':'))
        path = text_format(TEMPLATES_ROUTE "/%s/tags/%s", reference.name, reference.tag);
    else
        path = text_format(TEMPLATES_ROUTE "/%s", reference.name);
    return remote_send(remote, "DELETE", path, NULL, NULL, error);
}

static int request_delete(struct invocation *invocation, struct error *error) {
    return invocation_for_each(invocation, delete_one, error);
}

static int request_tag(struct invocation *invocation, struct error *error) {
    AUTO_FREE char *release = NULL;
    TRY(find_release(&invocation->remote, invocation->operands[0], &release, error));

    AUTO_FREE char *path = text_format("%s/tag", release);
    json_auto_t *body = json_pack("{s:s}", "tag", invocation->operands[1]);
    return remote_send(&invocation->remote, "PUT", path, body, NULL, error);
}

static int set_shared(struct invocation *invocation, bool shared, struct error *error) {
    const char *name = invocation->operands[0];
    TRY(template_name_check(name, "template", error));

    AUTO_FREE char *path = text_format(TEMPLATES_ROUTE "/%s", name);
    json_auto_t *body = json_pack("{s:b}", "shared", shared);
    return remote_send(&invocation->remote, "PATCH", path, body, NULL, error);
}

static int request_share(struct invocation *invocation, struct error *error) {
    return set_shared(invocation, true, error);
}

static int request_unshare(struct invocation *invocation, struct error *error) {
    return set_shared(invocation, false, error);
}

static int request_inspect(struct invocation *invocation, struct error *error) {
    const char *name = invocation->operands[0];
    json_auto_t *template = NULL;
    TRY(template_name_check(name, "template", error));
    TRY(remote_get(&invocation->remote, &template, error, TEMPLATES_ROUTE "/%s", name));
    output_item(invocation->settings, template_fields, template);
    return EXIT_SUCCESS;
}

static int list_builds(struct remote *remote, const char *template, json_t **ret_builds,
                       struct error *error) {
    struct template_reference reference;
    TRY(template_reference_parse(template, &reference, error));
    AUTO_FREE char *path = text_format(TEMPLATES_ROUTE "/%s/builds", reference.name);
    return remote_list(remote, path, ret_builds, error);
}

static int request_builds(struct invocation *invocation, struct error *error) {
    json_auto_t *builds = NULL;
    TRY(list_builds(&invocation->remote, invocation->operands[0], &builds, error));
    output_list(invocation->settings, build_columns, builds);
    return EXIT_SUCCESS;
}

static int request_logs(struct invocation *invocation, struct error *error) {
    struct remote *remote = &invocation->remote;
    struct template_reference reference;
    TRY(template_reference_parse(invocation->operands[0], &reference, error));

    json_auto_t *page = NULL;
    const char *job = invocation->operands[1];
    struct build_id whole;
    if (job && build_id_parse(job, &whole, NULL) < 0) {
        TRY(list_builds(remote, reference.name, &page, error));
        TRY(names_match(&build_naming, page, job, whole.text, error));
        job = whole.text;
    } else if (!job) {
        TRY(remote_get(remote, &page, error, TEMPLATES_ROUTE "/%s/builds?limit=1", reference.name));
        job = remote_text(json_array_get(json_object_get(page, "data"), 0), "job_id");
    }
    if (!*job)
        return error_set(error, ERROR_NOT_FOUND, "there is no build of %s", reference.name);

    AUTO_FREE char *id = remote_escape(job);
    AUTO_FREE char *path = text_format(TEMPLATES_ROUTE "/%s/builds/%s", reference.name, id);
    json_auto_t *build = NULL;
    return remote_build_follow(remote, path, stdout, &build, error);
}

const struct verb template_verbs[] = {
    {
        .name = "template ls",
        .operands = "[NAME]",
        .summary = "List all templates' tags, or one template's releases",
        .example = "berth template ls",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_list,
    },
    {
        .name = "template inspect",
        .operands = "NAME",
        .summary = "Describe a template",
        .example = "berth template inspect web",
        .groups = SETTINGS_JSON,
        .request = request_inspect,
    },
    {
        .name = "template tag",
        .operands = "RELEASE TAG",
        .summary = "Give a release a tag, which leaves the release that had it",
        .notes = "A RELEASE is NAME:TAG or NAME@sha256:DIGEST.\n",
        .example = "berth template tag web:v1 latest",
        .request = request_tag,
    },
    {
        .name = "template share",
        .operands = "NAME",
        .summary = "Let every organisation use a template; for operators",
        .notes = "They can read all that is in its releases, but not its builds or their logs.\n",
        .example = "berth template share web",
        .request = request_share,
    },
    {
        .name = "template unshare",
        .operands = "NAME",
        .summary = "Stop sharing a template; sandboxes made from it carry on",
        .example = "berth template unshare web",
        .request = request_unshare,
    },
    {
        .name = "template builds",
        .operands = "NAME",
        .summary = "List a template's builds, newest first",
        .example = "berth template builds web",
        .groups = SETTINGS_JSON | SETTINGS_QUIET,
        .request = request_builds,
    },
    {
        .name = "template logs",
        .operands = "NAME [JOB]",
        .summary = "Print the log of a template's newest build, until that ends",
        .notes = "It fails if the build did. Ctrl-C leaves the build running.\n",
        .example = "berth template logs web",
        .request = request_logs,
    },
    {
        .name = "template rm",
        .operands = "TEMPLATE...",
        .summary = "Delete templates, tags or releases; sandboxes made from them carry on",
        .notes = "NAME is a template with all its releases, NAME:TAG is only that tag, and\n"
                 "NAME@sha256:DIGEST is one release.\n",
        .example = "berth template rm web:v1",
        .request = request_delete,
    },
    {0},
};
