/* What a client needs to know of a URL, read by the parser that libcurl will use on it. */
#pragma once

#include "base/error.h"

/* Whether its host is "localhost", in 127.0.0.0/8, or ::1. No name is looked up. */
bool client_url_is_loopback(const char *url);

/* Checks that `url` can take a token, and have paths appended: it is HTTPS, or HTTP to loopback,
 * and has no user, query or fragment. Gives it in one spelling, with no slash at the end. */
int client_url_normalize(const char *url, char **ret_url, struct error *error);

bool client_url_is_secure(const char *url);

/* Whether both are URLs, with the same scheme, host and port. */
bool client_url_has_same_origin(const char *one, const char *other);

/* The first two lines of an HTTP/1.1 GET for `url`, or NULL if it is not a URL. */
char *client_url_request_lines(const char *url);
