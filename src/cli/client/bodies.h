/* The API's request bodies, as the flags describe them. */
#pragma once

#include "cli/client/remote.h"
#include "cli/settings.h"

/* The `check` of a verb with SETTINGS_SANDBOX. */
int body_check_sandbox(const struct settings *settings, struct error *error);

/* The settings' `environment` is left to the caller. Asks the server which snapshot is meant. */
int body_for_sandbox(struct remote *remote, const struct settings *settings, json_t **ret_body,
                     struct error *error);

/* NULL if no flag gives one. */
int body_network_policy(const struct settings *settings, json_t **ret_policy, struct error *error);

/* `words` end with NULL. */
json_t *body_for_command(const struct settings *settings, char *const *words);

/* These give NULL for what was not given, which json_pack()'s "o*" leaves out. */
json_t *body_number(unsigned number);
json_t *body_resources(const struct settings *settings);
json_t *body_assignments(const struct text_list *assignments); /* of NAME=VALUE */
