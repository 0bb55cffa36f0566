#include "base/text.h"
#include "cli/client/bodies.h"
#include "cli/client/names.h"
#include "cli/template/logins.h"
#include "cli/template/plan.h"
#include "cli/template/progress.h"
#include "cli/template/remote_build.h"
#include "cli/text/output.h"
#include "cli/verbs.h"

#define OUTCOME_NOTES                                                                       \
    "The log goes to standard error, and NAME@DIGEST to standard output. Ctrl-C cancels.\n" \
    "A registry's credentials come from --registry-user, or from Docker's config.json.\n"

static int parse_name(const char *text, struct template_reference *ret_name, struct error *error) {
    TRY(template_reference_parse(text, ret_name, error));
    if (*ret_name->digest.text)
        return error_set(error, ERROR_INVALID,
                         "a build makes its own digest; give NAME or NAME:TAG");
    return 0;
}

static int check(const struct settings *settings, struct error *error) {
    struct template_reference name;
    TRY(parse_name(settings->operands.items[0], &name, error));
    for (size_t i = 0; i < settings->tags.count; i++) {
        AUTO_FREE char *tagged = text_format("%s:%s", name.name, settings->tags.items[i]);
        TRY(error_wrap(parse_name(tagged, &(struct template_reference){0}, error), error, "--tag"));
    }

    if (settings->ready_command && !settings->start_command)
        return error_set(error, ERROR_INVALID, "--ready needs --start");
    if (settings->ready_timeout && !settings->ready_command)
        return error_set(error, ERROR_INVALID, "--ready-timeout needs --ready");
    if (settings->ready_timeout > IMAGE_APP_TIMEOUT_MAX / SECOND)
        return error_set(error, ERROR_INVALID, "--ready-timeout must be at most %ds",
                         (int)(IMAGE_APP_TIMEOUT_MAX / SECOND));
    if ((settings->registry_password_file || settings->registry) && !settings->registry_user)
        return error_set(error, ERROR_INVALID,
                         "--registry and --registry-password-file need --registry-user");
    if (settings->snapshot && settings->operands.count > 1)
        return error_set(error, ERROR_INVALID, "give --snapshot or CONTEXT, not both");
    return body_check_sandbox(settings, error);
}

static int gather_secrets(const struct text_list *names, json_t *secrets, struct error *error) {
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (strchr(name, '='))
            return error_set(error, ERROR_INVALID,
                             "--secret takes only a name, and the value from the environment");
        if (json_object_set_new(secrets, name, json_string(getenv(name))) < 0)
            return error_set(error, ERROR_INVALID, "--secret %s: no such variable is set to UTF-8",
                             name);
    }
    return 0;
}

static int make_body(const struct settings *settings, const struct template_reference *name,
                     const struct plan *plan, json_t **ret_body, struct error *error) {
    json_auto_t *tags = json_pack("[s]", name->tag);
    for (size_t i = 0; i < settings->tags.count; i++)
        if (!text_equal(settings->tags.items[i], name->tag))
            json_array_append_new(tags, json_string(settings->tags.items[i]));

    json_auto_t *policy = NULL;
    json_auto_t *logins = NULL;
    json_auto_t *secrets = json_object();
    TRY(body_network_policy(settings, &policy, error));
    TRY(gather_secrets(&settings->secrets, secrets, error));
    TRY(logins_gather(settings, &plan->checked, &logins, error));

    /* clang-format off */
    *ret_body = json_pack("{s:O, s:b, s:O, s:O*, s:s*, s:O, s:O}",
        "recipe",               plan->recipe,
        "force",                settings->no_cache,
        "publish_tags",         tags,
        "network_policy",       policy,
        "timeout",              settings->timeout,
        "registry_credentials", logins,
        "secrets",              secrets);
    /* clang-format on */
    return 0;
}

static int carry_out(struct invocation *invocation, const struct plan *plan, struct error *error) {
    const struct settings *settings = invocation->settings;
    struct remote *remote = &invocation->remote;
    if (settings->print_recipe) {
        output_json(plan->recipe);
        return EXIT_SUCCESS;
    }

    struct template_reference name;
    json_auto_t *body = NULL;
    AUTO_FREE char *path = NULL;
    TRY(parse_name(invocation->operands[0], &name, error));
    TRY(make_body(settings, &name, plan, &body, error));
    TRY(invocation_connect(invocation, error));
    TRY(uploads_send(&plan->uploads, remote, error));
    TRY(remote_build_start(remote, name.name, body, settings->profile_changes, &path, error));

    json_auto_t *build = NULL;
    int result = remote_build_follow(remote, path, stderr, &build, error);
    if (result == -ERROR_INTERRUPTED)
        remote_build_cancel(remote, path);
    TRY(result);

    AUTO_FREE char *release = text_format("%s@%s", name.name, remote_text(build, "content_hash"));
    if (settings->json)
        output_json(build);
    else
        progress_print_line(release, stdout);
    return EXIT_SUCCESS;
}

static int request_build(struct invocation *invocation, struct error *error) {
    const struct settings *settings = invocation->settings;
    AUTO(plan_clear) struct plan plan = {0};
    if (settings->snapshot) {
        struct snapshot_id snapshot;
        TRY(invocation_connect(invocation, error));
        TRY(names_find_snapshot(&invocation->remote, settings->snapshot, &snapshot, error));
        TRY(plan_snapshot(&plan, settings, &snapshot, error));
    } else if (settings->recipe) {
        TRY(plan_recipe(&plan, settings, invocation->operands[1], error));
    } else {
        TRY(plan_dockerfile(&plan, settings, invocation->operands[1], error));
    }
    return carry_out(invocation, &plan, error);
}

static int request_import(struct invocation *invocation, struct error *error) {
    AUTO(plan_clear) struct plan plan = {0};
    TRY(plan_import(&plan, invocation->settings, invocation->operands[1], error));
    return carry_out(invocation, &plan, error);
}

const struct verb template_build_verbs[] = {
    {
        .name = "template build",
        .aliases = "template create",
        .operands = "NAME[:TAG] [CONTEXT]",
        .summary = "Build a template from a Dockerfile, a recipe or a snapshot",
        .notes = "CONTEXT is the folder that files are copied from: by default this one, or the\n"
                 "recipe's. Steps run in a VM, which reaches only what --allow and the like say.\n"
                 "\"FROM berth://NAME\" starts from another template.\n" OUTCOME_NOTES,
        .example = "berth template build web:v1 . --allow deb.debian.org",
        .groups = SETTINGS_BUILDER | SETTINGS_BUILD | SETTINGS_JSON,
        .check = check,
        .request = request_build,
        .cleans_up = true,
        .connects_late = true,
    },
    {
        .name = "template import",
        .operands = "NAME[:TAG] SOURCE",
        .summary = "Make a template of an image in a registry, an OCI layout or a saved file",
        .notes =
            "SOURCE is a path if it starts with / or . or is named like a tar file. Otherwise it\n"
            "is an image, which the server pulls.\n" OUTCOME_NOTES,
        .example = "berth template import python python:3.13-slim",
        .groups = SETTINGS_BUILDER | SETTINGS_IMPORT | SETTINGS_JSON,
        .check = check,
        .request = request_import,
        .cleans_up = true,
        .connects_late = true,
    },
    {0},
};
