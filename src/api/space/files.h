/* What the handlers of a sandbox's files share. */
#pragma once

#include "api/call.h"
#include "control/files.h"

#define FILE_MEDIA_TYPE "application/octet-stream"

/* For the sandbox that the route names. `user` may be NULL, and is borrowed. */
int space_file_access(struct api_call *call, const char *user, struct file_access *ret_access,
                      struct error *error);

/* For a response that is a guest's bytes: no browser may take them for a page, nor a cache keep
 * them. */
void space_add_content_headers(struct api_call *call);

/* Answers with a download. */
int space_send_transfer(struct api_call *call, struct transfer *transfer, const char *media_type,
                        struct error *error);

/* Refuses an upload that would be stored as it came, though that is not what its sender means. */
int space_refuse_wrapped_body(struct api_call *call, struct error *error);

json_t *render_entry(const struct wire_entry *entry);
