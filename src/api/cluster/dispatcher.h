/* A replica's front: it passes the requests that need a node on to the worker that has it. */
#pragma once

#include "api/api.h"
#include "secret/key.h"

struct dispatcher;

/* `control` must outlive it. */
struct dispatcher *dispatcher_new(struct control *control, const struct key *key);
void dispatcher_free(struct dispatcher *dispatcher);

/* For api_settings.intercept, with the dispatcher as its context. */
bool dispatcher_intercept(struct http_exchange *exchange, enum plane plane, const struct site *site,
                          void *context);
