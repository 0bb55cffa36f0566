/* Listening TCP sockets. */
#pragma once

#include "base/error.h"

/* Such as "http://127.0.0.1:8080" or "http://[::1]:8080". */
struct http_origin {
    char text[72];
};

/* Returns a socket that does not block. `address` is IPV4:PORT, [IPV6]:PORT or localhost:PORT; no
 * name is looked up. Port 0 takes a free one. `ret_origin` says what was bound. */
int http_listen(const char *address, struct http_origin *ret_origin, struct error *error);
