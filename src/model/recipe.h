/* A recipe: how a template is built. docs/recipes.md describes its JSON.
 *
 * It is SPACE's recipe, and what else a Dockerfile can say. Each stage starts from an origin and
 * takes steps. The last stage is the template; the others matter only where a later one starts from
 * them or copies out of them. */
#pragma once

#include <jansson.h>

#include "base/text_list.h"
#include "model/id.h"
#include "model/image_config.h"
#include "model/resources.h"
#include "model/template.h"

#define RECIPE_STAGES_MAX 32
#define RECIPE_STEPS_MAX 256 /* in all its stages */
#define RECIPE_LAYERS_MAX 128
#define RECIPE_INLINE_MAX (512 * KIB) /* of one file */

enum origin_kind {
    ORIGIN_TEMPLATE,
    ORIGIN_SCRATCH,
    ORIGIN_IMAGE,  /* in a registry */
    ORIGIN_LAYERS, /* an image whose parts were uploaded */
    ORIGIN_SNAPSHOT,
    ORIGIN_STAGE,
};

struct recipe_origin {
    enum origin_kind kind;
    char *reference; /* of a template, or of an image, whose form is for the puller to check */
    struct snapshot_id snapshot;
    size_t stage; /* an earlier one */

    /* ORIGIN_LAYERS: blobs, with the lowest layer first. */
    struct digest configuration;
    struct digest *layers;
    size_t layer_count;
};

enum copy_source {
    COPY_INLINE,  /* one file */
    COPY_BLOB,    /* one file */
    COPY_ARCHIVE, /* a blob with a tar, each of whose top-level entries is one source */
    COPY_STAGE,
};

/* A source that is a folder has its content merged into the destination. Any other goes inside the
 * destination if that ends with a slash or is a folder, and otherwise becomes it. */
struct recipe_copy {
    enum copy_source source;
    struct buffer bytes; /* COPY_INLINE */
    bool is_text;        /* those are a here-document, whose variables `expand` applies to */
    char *name;          /* of the one file, for a destination that is a folder; may be NULL */
    struct digest blob;
    char *within;           /* COPY_ARCHIVE: the path in it of the only source; may be NULL */
    size_t stage;           /* COPY_STAGE: an earlier one, */
    struct text_list paths; /* and paths in it, which may have wildcards */

    char *destination;
    char *owner;  /* "USER[:GROUP]"; NULL for root, or for what they have in a stage */
    char *mode;   /* octal; NULL to keep theirs */
    bool as_user; /* with no `owner`, it is the current user */
    bool unpack;  /* a source that is itself a tar, compressed or not, is unpacked */
};

enum step_kind {
    STEP_RUN,
    STEP_ENV,
    STEP_ARG,
    STEP_WORKDIR,
    STEP_USER,
    STEP_SHELL,
    STEP_COPY,
    STEP_PACKAGE_INSTALL,
    STEP_PLAYWRIGHT_INSTALL,
    STEP_SET_RUNTIME,
    STEP_CLEAR_RUNTIME,
    STEP_KIND_COUNT,
};

/* Its key in JSON. */
const char *step_kind_name(enum step_kind kind);

enum package_manager {
    MANAGER_APT,
    MANAGER_PIP,
    MANAGER_NPM,
    MANAGER_NPM_GLOBAL,
};

/* Members that its kind does not use are zero. */
struct recipe_step {
    enum step_kind kind;
    char *place;              /* for messages: its label, "line 12" or "steps[3]" */
    char *display_name;       /* may be NULL */
    struct text_list secrets; /* env_refs: names of the build's secrets, which a command gets */
    bool expand;              /* its values are a Dockerfile's words; see model/words.h */
    bool force;               /* neither it nor what follows from it is taken from the cache */

    /* The command of a run, or NULL if it has arguments; the path of a workdir; the name of a user
     * or of an arg. */
    char *text;

    /* The arguments of a run or a shell; "NAME=value" for an env; packages; browsers. */
    struct text_list items;

    char *user;     /* of a run; may be NULL */
    char *value;    /* of an arg; taken as it is, and may be NULL */
    char *fallback; /* of an arg that has no value; may be NULL */
    bool if_unset;  /* of a user or a workdir: it yields to one that the stage has */
    struct recipe_copy copy;
    enum package_manager manager;
    struct text_list options; /* for the package manager */
    struct image_apps *apps;  /* of a set_runtime */
    bool merge;               /* those join the inherited ones, and replace any of the same name */
};

struct recipe_stage {
    char *name;  /* may be NULL */
    char *place; /* of its origin, for messages */
    struct recipe_origin origin;
    struct recipe_step *steps;
    size_t step_count;
};

/* Owns all its members. Zeroed, it is empty. */
struct recipe {
    char *description;
    struct resources resources; /* of the builder; 0 for a default */
    char escape;                /* in words: '\\' or '`' */
    struct recipe_stage *stages;
    size_t stage_count; /* at least 1 */
};

/* Errors name the place, starting with `field`. `ret_recipe` needs clearing either way. */
int recipe_from_json(json_t *object, const char *field, struct recipe *ret_recipe,
                     struct error *error);

void recipe_clear(struct recipe *recipe);
DEFINE_AUTO_VALUE(struct recipe, recipe_clear)

/* Whether the template depends on that stage. The origins of the others need not be resolved. */
bool recipe_needs_stage(const struct recipe *recipe, size_t stage);

/* Appends the digest of every uploaded blob that it names. */
void recipe_list_blobs(const struct recipe *recipe, struct text_list *digests);
