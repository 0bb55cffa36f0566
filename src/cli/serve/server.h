/* What the files of `berth serve` share. */
#pragma once

#include "api/api.h"
#include "cli/settings.h"
#include "control/control.h"

struct server {
    const struct settings *settings;
    int signals;
    int directory;
    int endpoints;
    struct operator_egress egress;
    struct node *node;
    struct store *store;
    struct control *control;
    struct api *api;
};

/* ---- token.c ---- */

int provide_admin_token(const struct server *server, struct error *error);
int share_system_token(const struct server *server, struct error *error);

/* ---- listeners.c ---- */

/* Before anything else is done: sets the log's format, and refuses listeners that are unsafe. */
int prepare_listeners(const struct settings *settings, struct error *error);

int start_api(struct server *server, struct error *error);
int publish_endpoints(struct server *server, struct error *error);
