/* What a template says of the processes in it: an image's ENV, WORKDIR and USER, and the apps that
 * run in every sandbox from its start. */
#pragma once

#include "base/clock.h"
#include "base/text_list.h"
#include "model/place.h"

#define IMAGE_APPS_MAX 16
#define IMAGE_APP_NAME_MAX 64
#define IMAGE_APP_TIMEOUT_DEFAULT (30 * SECOND)
#define IMAGE_APP_TIMEOUT_MAX (60 * SECOND)
#define IMAGE_VARIABLES_MAX 256
#define IMAGE_USER_MAX 256
#define IMAGE_DIRECTORY_MAX 2048
#define IMAGE_CONFIG_SIZE_MAX (256 * KIB) /* as JSON */

/* A start command. It owns its members. */
struct image_app {
    char name[IMAGE_APP_NAME_MAX + 1];
    struct text_list command;
    struct text_list environment; /* "NAME=value", over the image's */
    char *user;                   /* NULL: the image's */
    char *directory;              /* NULL: the image's */

    /* Run again and again until it exits with 0. If it is empty, being started is enough. */
    struct text_list readiness;
    int64_t timeout; /* for getting ready */
    bool required;   /* if it does not get ready, neither does the sandbox */
};

/* In the order in which they start. Zeroed, there are none. */
struct image_apps {
    struct image_app items[IMAGE_APPS_MAX];
    size_t count;
};

/* It owns its members. Zeroed, it says nothing. */
struct image_config {
    struct text_list environment; /* "NAME=value", each name once */
    char *directory;              /* absolute; NULL: the user's home */
    char *user;                   /* a name or a number, perhaps with ":group"; NULL: root */
    struct image_apps apps;
};

/* Reads the array `apps` of a set_runtime step, in place of what `apps` held. A command is an array
 * of arguments, or a string for /bin/sh. It needs clearing either way. */
int image_apps_from_json(const struct place *array, struct image_apps *apps, struct error *error);
json_t *image_apps_to_json(const struct image_apps *apps);

/* Replaces what `target` held. */
void image_apps_copy(struct image_apps *target, const struct image_apps *source);

void image_apps_clear(struct image_apps *apps);
DEFINE_AUTO_VALUE(struct image_apps, image_apps_clear)

/* Reads an object of strings, which may be absent, over the variables in `environment`. A name is
 * anything without '=' or a control character, since images have such names as "java.home". */
int image_variables_from_json(const struct place *object, struct text_list *environment,
                              struct error *error);
json_t *image_variables_to_json(const struct text_list *environment);

/* Reads {"env", "working_directory", "user", "apps"}. `ret_config` needs clearing either way. */
int image_config_from_json(const struct place *object, struct image_config *ret_config,
                           struct error *error);

/* With its keys sorted, equal configurations give equal text. NULL if some text is not UTF-8. */
json_t *image_config_to_json(const struct image_config *config);

/* Replaces what `target` held. */
void image_config_copy(struct image_config *target, const struct image_config *source);

void image_config_clear(struct image_config *config);
DEFINE_AUTO_VALUE(struct image_config, image_config_clear)
