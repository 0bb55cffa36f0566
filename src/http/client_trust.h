/* Whom all clients of this process trust, for a program that talks to one server from many places.
 * Any thread may call these. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

/* PEM certificates for the clients whose options name none. NULL changes nothing. */
int client_trust_authorities(const char *path, struct error *error);

/* The server at `url`'s origin is trusted if it has the public key in that PEM file, whatever its
 * certificate says, and not otherwise. The file is read at each handshake. */
void client_trust_key(const char *url, const char *path);

/* Each is allocated, or NULL. */
char *client_trusted_authorities(void);
char *client_trusted_key(const char *url);

/* Has one handle trust the certificates in a file, as pem_read() gives them now. */
bool client_trust_file(CURL *handle, const char *path);
