/* What the verbs for organisations, users and keys share. */
#pragma once

#include "cli/client/names.h"
#include "cli/text/secret_input.h"
#include "cli/verbs.h"
#include "model/account.h"

#define ADMIN_API "/admin/api/v1"
#define AUTH_API "/auth/v1"

/* ---- account_calls.c ---- */

extern const struct naming organisation_naming, user_naming;

/* For the routes whose replies may be arrays and whose errors are {"error": text}. They take no
 * idempotency key, so a change is sent again only if the server said that it had done nothing.
 * `body` and `ret_reply` may be NULL. The path is as for printf(). */
int account_call(struct remote *remote, const char *method, const json_t *body, json_t **ret_reply,
                 struct error *error, const char *format, ...) PRINTF_LIKE(6);

/* `text` is a slug, an id or the start of one, or NULL for the caller's own. */
int account_find_organisation(struct remote *remote, const char *text,
                              struct organisation_id *ret_id, struct error *error);

/* `text` is an address, an id or the start of one. */
int account_find_user(struct remote *remote, const struct organisation_id *organisation,
                      const char *text, struct user_id *ret_id, struct error *error);

/* Whether it has what an editor may have left: a second line, or a space at either end. */
bool account_password_is_padded(const char *password);

/* From the file, or from standard input if that is NULL or "-". */
int account_read_password(const char *file, const char *label, bool is_new,
                          struct secret *ret_password, struct error *error);
