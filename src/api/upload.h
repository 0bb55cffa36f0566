/* A request's body on its way to a guest. */
#pragma once

#include "api/call.h"
#include "control/files.h"

/* As http_read_body_piece(). When the client has nothing more for now, what `transfer` has gathered
 * is sent on. That may be NULL. */
int upload_next_piece(struct api_call *call, struct transfer *transfer, struct reader *ret_piece,
                      struct error *error);
