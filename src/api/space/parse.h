/* Request bodies, from JSON to the model's types. Only shapes are checked here; the model checks
 * values. Null is the same as absent, and unknown fields are ignored. But a field that SPACE has
 * and Berth does not serve is refused, since the client counts on its effect. */
#pragma once

#include <jansson.h>

#include "model/command.h"
#include "model/sandbox.h"

/* ---- parse_sandbox.c ---- */

/* A request with no idle fields gets the default policy. */
int space_parse_sandbox_request(const json_t *body, struct sandbox_request *ret_request,
                                struct error *error);

int space_parse_sandbox_change(const json_t *body, struct sandbox_change *ret_change,
                               struct error *error);

int space_parse_timeout(const json_t *body, int64_t *ret_timeout, struct error *error);

/* ---- parse_snapshot.c ---- */

int space_parse_rollback(const json_t *body, char **ret_name, struct error *error);

int space_parse_schedule(const json_t *body, struct snapshot_schedule *ret_schedule,
                         struct error *error);

/* ---- parse_command.c ---- */

int space_parse_command(const json_t *body, struct command *ret_command, struct error *error);

/* `body` may be NULL. The default is /bin/sh, on a terminal of 80 by 24. */
int space_parse_terminal(const json_t *body, struct command *ret_command, struct error *error);

/* From the members "cols" and "rows". Errors name `field`. */
int space_parse_terminal_size(const json_t *object, const char *field,
                              struct terminal_size *ret_size, struct error *error);

/* Takes the raw body, since on this route whatever is wrong with it is ERROR_INVALID. */
int space_parse_signal(const struct buffer *body, int64_t *ret_signal, struct error *error);
