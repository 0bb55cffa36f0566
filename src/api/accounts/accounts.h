/* The routes for logging in, and the admin API's for organisations, users and keys. Their lists are
 * arrays and their errors are {"error": text}, as SPACE's are. accounts.json and auth.json in
 * space/openapi/ describe them. */
#pragma once

#include "api/call.h"

#define AUTH_BASE "/auth"

/* `path` is what follows AUTH_BASE. */
int auth_serve(struct api_call *call, const char *path, struct error *error);

/* Under AUTH_BASE. */
extern const struct route auth_routes[];

/* Under ADMIN_BASE "/v1". */
extern const struct route admin_account_routes[];
