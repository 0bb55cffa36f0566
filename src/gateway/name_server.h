/* The guest's name server. It never asks another: an allowed name gets its stand-in, and any other
 * does not exist. */
#pragma once

#include "gateway/stream.h"

/* Answers one datagram, if one is waiting. */
void name_server_serve_datagram(int socket);

/* Answers on a TCP connection until it ends or falls silent. */
int name_server_serve_stream(struct stream *guest, struct error *error);
