#include "api/e2b/build_recipe.h"

#include <ctype.h>

#include "api/e2b/build_scripts.h"
#include "api/e2b/errors.h"
#include "base/text.h"
#include "model/recipe.h"

#define ORIGIN_LABEL "origin" /* as a recipe names its own */
#define STEP_LABEL "step "
#define START_LABEL "start command"

#define ACCOUNT "user"
#define ACCOUNT_NAME_MAX 32
#define LOWERCASE "abcdefghijklmnopqrstuvwxyz"
#define BUILDER_MEMORY_MIB_MIN 1024

struct translation {
    const struct e2b_basis *basis;
    json_t *steps; /* so far */
    bool has_account;

    /* Of the client's step. */
    const char *label;
    bool force;
    struct place hash;
    const char *arguments[2 * IMAGE_VARIABLES_MAX];
    size_t count;
};

/* Takes over `body`, and lends the step. */
static json_t *add(struct translation *translation, const char *kind, json_t *body) {
    json_t *step = json_pack("{s:s, s:b, s:o?}", "label", translation->label, "force",
                             translation->force, kind, body);
    json_array_append_new(translation->steps, step);
    return step;
}

/* NULL if it is absent or empty. */
static const char *optional(const struct translation *translation, size_t index) {
    const char *text = index < translation->count ? translation->arguments[index] : "";
    return *text ? text : NULL;
}

static void add_account(struct translation *translation, const char *script, const char *name) {
    json_t *step = add(translation, "run",
                       json_pack("{s:s, s:[s, s, s, s, s]}", "user", "0", "argv", "/bin/sh", "-c",
                                 script, "sh", name));
    json_object_set_new(step, "display_name", json_sprintf("prepare the account %s", name));
}

/* An image keeps a USER and a WORKDIR of its own. A template's apps may depend on its user. */
static void prepare_origin(struct translation *translation) {
    const char *user = translation->basis->user;
    translation->label = ORIGIN_LABEL;
    translation->has_account = !user || text_equal(user, ACCOUNT);

    if (!user) {
        add_account(translation, e2b_image_script, ACCOUNT);
        add(translation, "user", json_pack("{s:s, s:b}", "name", ACCOUNT, "if_unset", true));
    }
    if (translation->has_account) {
        json_t *step = add(translation, "workdir",
                           json_pack("{s:s, s:b}", "path", "/home/" ACCOUNT, "if_unset", true));
        json_object_set_new(step, "display_name", json_string("choose the folder"));
    }

    json_t *step = add(translation, "shell",
                       json_pack("{s:[s, s, s]}", "argv", "/bin/sh", "-c", e2b_shell_script));
    json_object_set_new(step, "display_name", json_string("choose the shell"));
}

static int translate_run(struct translation *translation,
                         struct error *error __attribute__((unused))) {
    add(translation, "run",
        json_pack("{s:s, s:s?}", "command", translation->arguments[0], "user",
                  optional(translation, 1)));
    return 0;
}

/* The archive's names start at the client's context. The source of a pattern is the folder above
 * its first wildcard, which in the archive holds only what matched. */
static char *source_of(const char *pattern) {
    const char *wildcard = strpbrk(pattern, "*?[{");
    if (!wildcard)
        return text_duplicate(pattern);

    const char *slash = memrchr(pattern, '/', (size_t)(wildcard - pattern));
    return slash ? text_from_bytes(pattern, (size_t)(slash - pattern)) : text_duplicate(".");
}

static int translate_copy(struct translation *translation, struct error *error) {
    const struct e2b_basis *basis = translation->basis;
    const char *hash = NULL;
    struct digest blob;
    TRY(place_string(&translation->hash, &hash, error));
    TRY(basis->find_files(basis->context, hash, &blob, error));

    AUTO_FREE char *source = source_of(translation->arguments[0]);
    add(translation, "copy",
        json_pack("{s:s, s:s, s:s, s:s?, s:s?, s:b}", "archive_sha256", blob.text, "within", source,
                  "dest", translation->arguments[1], "chown", optional(translation, 2), "chmod",
                  optional(translation, 3), "as_user", true));
    return 0;
}

/* How many bytes at the start of `text` stand for HOME and give no fallback; or 0. */
static size_t home_length(const char *text) {
    const char *rest = text_after(text, "$HOME");
    if (rest && !isalnum((unsigned char)*rest) && *rest != '_')
        return strlen("$HOME");
    return text_after(text, "${HOME}") ? strlen("${HOME}") : 0;
}

/* A word in which only "$NAME", "${...}" and "\$" mean anything. Only the guest knows a user's
 * home, and a PATH made with an empty one would be wrong without a sign. */
static json_t *quote(const char *value) {
    static const char home[] = "${HOME:?is not known to set_envs; write the path}";
    AUTO(buffer_clear) struct buffer word = BUFFER_WITH_LIMIT(sizeof home * (strlen(value) + 1));
    buffer_append_text(&word, "\"");
    for (const char *c = value; *c; c++) {
        size_t length = c > value && c[-1] == '\\' ? 0 : home_length(c);
        if (length > 0) {
            buffer_append_text(&word, home);
            c += length - 1;
            continue;
        }
        if (*c == '"' || (*c == '\\' && c[1] != '$'))
            buffer_append_text(&word, "\\");
        buffer_append(&word, c, 1);
    }
    buffer_append_text(&word, "\"");
    return json_string(buffer_text(&word));
}

static int translate_env(struct translation *translation, struct error *error) {
    if (translation->count % 2 != 0)
        return error_set(error, ERROR_INVALID, "ENV needs a value after each name");

    json_t *variables = json_object();
    for (size_t i = 0; i < translation->count; i += 2)
        json_object_set_new(variables, translation->arguments[i],
                            quote(translation->arguments[i + 1]));

    json_t *step = add(translation, "env", json_pack("{s:o}", "vars", variables));
    json_object_set_new(step, "expand", json_true());
    return 0;
}

static int translate_workdir(struct translation *translation,
                             struct error *error __attribute__((unused))) {
    add(translation, "workdir", json_pack("{s:s}", "path", translation->arguments[0]));
    return 0;
}

/* A number, or a name with a group, is taken as it is. */
static bool may_need_account(const struct translation *translation, const char *name) {
    size_t length = strspn(name, LOWERCASE "0123456789_-");
    return strspn(name, LOWERCASE "_") > 0 && !name[length] && length <= ACCOUNT_NAME_MAX &&
           !text_equal(name, "root") && !(translation->has_account && text_equal(name, ACCOUNT));
}

static int translate_user(struct translation *translation,
                          struct error *error __attribute__((unused))) {
    const char *name = translation->arguments[0];
    if (may_need_account(translation, name))
        add_account(translation, e2b_account_script, name);
    add(translation, "user", json_pack("{s:s}", "name", name));
    return 0;
}

static const struct kind {
    const char *type;
    size_t least; /* arguments */
    size_t most;
    int (*translate)(struct translation *translation, struct error *error);
} kinds[] = {
    {"RUN", 1, 2, translate_run},
    {"COPY", 2, 4, translate_copy},
    {"ENV", 2, ARRAY_SIZE((struct translation){0}.arguments), translate_env},
    {"WORKDIR", 1, 1, translate_workdir},
    {"USER", 1, 1, translate_user},
};

static int find_kind(const struct place *type, struct error *error) {
    const char *name = NULL;
    TRY(place_string(type, &name, error));
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (strcasecmp(kinds[i].type, name) == 0)
            return (int)i;

    AUTO_FREE char *feature = text_format("build steps of the type \"%.64s\"", name);
    return e2b_refuse(error, feature);
}

static int translate_step(struct translation *translation, json_t *object, struct error *error) {
    struct place step = place_root(object, "");
    struct place type = place_member(&step, "type");
    struct place arguments = place_member(&step, "args");
    struct place force = place_member(&step, "force");

    /* The last three told the SDK how to make and send the archive. */
    TRY(place_object(
        &step, KEYS("type", "args", "force", "filesHash", "forceUpload", "resolveSymlinks", "gzip"),
        error));
    const struct kind *kind = &kinds[TRY(find_kind(&type, error))];
    translation->hash = place_member(&step, "filesHash");
    translation->force = false;
    TRY(place_boolean(&force, &translation->force, error));

    translation->count = (size_t)TRY(place_array(&arguments, kind->least, kind->most, error));
    for (size_t i = 0; i < translation->count; i++) {
        struct place argument = place_item(&arguments, i);
        TRY(place_string(&argument, &translation->arguments[i], error));
    }
    return kind->translate(translation, error);
}

/* Gives the arguments that run it, or NULL if there is none. */
static int read_command(const struct place *body, const char *key, json_t **ret_arguments,
                        struct error *error) {
    struct place member = place_member(body, key);
    const char *command = "";
    if (member.value)
        TRY(place_string(&member, &command, error));
    if (*command)
        *ret_arguments = json_pack("[s, s, s, s]", "/bin/sh", "-c", e2b_shell_script, command);
    return 0;
}

/* A start command replaces the inherited ones. A check alone is made after those. */
static int translate_start(struct translation *translation, const struct place *body,
                           struct error *error) {
    json_auto_t *start = NULL;
    json_auto_t *ready = NULL;
    TRY(read_command(body, "startCmd", &start, error));
    TRY(read_command(body, "readyCmd", &ready, error));
    if (!start && !ready)
        return 0;

    json_t *app =
        json_pack("{s:s, s:o, s:o?, s:i}", "name", start ? "start" : "ready", "command",
                  start ? json_incref(start) : json_string(":"), "readiness",
                  ready ? json_pack("{s:s, s:O}", "type", "exec", "command", ready) : NULL,
                  "startup_timeout_secs", (int)(IMAGE_APP_TIMEOUT_MAX / SECOND));
    translation->label = START_LABEL;
    translation->force = false;
    add(translation, "set_runtime", json_pack("{s:[o], s:b}", "apps", app, "merge", !start));
    return 0;
}

int e2b_recipe_make(json_t *body, const struct e2b_basis *basis, json_t **ret_recipe,
                    struct error *error) {
    struct place root = place_root(body, "");
    struct place given = place_member(&root, "steps");
    size_t count = (size_t)TRY(place_array(&given, 0, RECIPE_STEPS_MAX, error));

    json_auto_t *steps = json_array();
    struct translation translation = {.basis = basis, .steps = steps};
    prepare_origin(&translation);
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *label = text_format(STEP_LABEL "%zu", i + 1);
        translation.label = label;
        TRY(error_wrap(translate_step(&translation, json_array_get(given.value, i), error), error,
                       "%s", label));
    }
    TRY(translate_start(&translation, &root, error));

    json_int_t memory = (json_int_t)(MAX(basis->size.memory_mib, BUILDER_MEMORY_MIB_MIN) * MIB);
    *ret_recipe = json_pack("{s:O, s:O, s:{s:i, s:I}}", "origin", basis->origin, "steps", steps,
                            "build_config", "vcpu", (int)basis->size.vcpu, "memory_bytes", memory);
    return 0;
}

char *e2b_failed_step(const struct error *failure) {
    const char *number = text_after(failure->message, STEP_LABEL);
    if (number)
        return text_from_bytes(number, strspn(number, "0123456789"));
    if (text_after(failure->message, ORIGIN_LABEL))
        return text_duplicate("base");

    bool is_start = text_after(failure->message, START_LABEL) ||
                    text_equal(error_find_detail(failure, "reason") ?: "", "app_failed");
    return is_start ? text_duplicate("finalize") : NULL;
}
