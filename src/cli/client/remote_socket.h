/* The WebSocket of a command that has input: the frames of remote_stream.h one way, and our
 * standard input the other. One loop serves both, so neither waits for the other. */
#pragma once

#include "cli/client/remote_input.h"
#include "cli/client/remote_stream.h"

/* As remote_stream_read(). A keyboard is raw only meanwhile, so between two connections Ctrl-C
 * works, and messages are legible. */
int remote_socket_serve(struct remote *remote, struct remote_stream *stream,
                        struct remote_input *input, const char *url, const char *token,
                        struct error *error);
