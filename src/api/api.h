/* Berth's two listeners: management, which takes an API token, and the data plane, which takes the
 * attach token of one session. */
#pragma once

#include "base/error.h"

struct api;
struct control;

struct api_settings {
    const char *listen; /* ADDR:PORT */
    const char *data_listen;
    const char *data_plane_public_url; /* NULL: relative attach URLs */
    const char *port_domain;           /* NULL: localhost */
    bool e2b_closed_network;
};

/* `control` must outlive the API. The settings are copied. */
int api_start(struct control *control, const struct api_settings *settings, struct api **ret_api,
              struct error *error);

/* Such as "http://127.0.0.1:8080", with the port that was really bound. */
const char *api_management_url(const struct api *api);
const char *api_data_plane_url(const struct api *api);

/* Stops both listeners and waits for their threads. Call control_drain() first, or it also waits
 * for requests that are waiting on an operation. */
void api_free(struct api *api);
DEFINE_AUTO_POINTER(struct api, api_free)
