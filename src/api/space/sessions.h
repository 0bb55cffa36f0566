/* What the handlers that make sessions share. */
#pragma once

#include "api/call.h"

/* Answers with the Session. `token` is NULL unless one has just been issued. */
int space_reply_session(struct api_call *call, int status, const struct session *session,
                        const struct token *token, struct error *error);
