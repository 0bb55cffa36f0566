/* Signed URLs of /files, which the SDKs make from a sandbox's token and anyone may then use. */
#pragma once

#include "api/e2b/fields.h"

#define E2B_FILES_PARAMETERS E2B_NAMES("path", "username", "signature", "signature_expiration")

/* NULL for the template's. */
const char *e2b_files_user(const struct url_query *query);

/* Whether the request is for /files and has no token, so that only a signature can let it in. */
bool e2b_needs_signature(const struct http_request *request);

/* ERROR_UNAUTHORIZED unless the signature is good for this request, now. If the call has no sandbox
 * yet, it gets the one that signed, as control/sandbox_trials.h finds it. */
int e2b_check_signature(struct api_call *call, struct error *error);
