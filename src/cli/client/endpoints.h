/* The files through which a server and its local clients meet, in its data directory.
 *
 * People copy and edit them, so reading forgives a byte order mark, CRLF and stray spaces. */
#pragma once

#include "base/error.h"
#include "model/token.h"

#define TOKEN_FILE "token"
#define ENDPOINTS_FILE "endpoints"
#define PUBLIC_KEY_FILE "tls-public-key.pem" /* of a server that speaks TLS */

/* The keys in ENDPOINTS_FILE, which are also the variables that clients read. */
#define API_URL_VARIABLE "SPACE_API_URL"
#define DATA_PLANE_URL_VARIABLE "SPACE_DATA_PLANE_URL"

#define TOKEN_VARIABLE "SPACE_API_TOKEN"

/* Each has passed client_url_normalize(). Zeroed, it is empty. */
struct endpoints {
    char *api;
    char *data_plane;
};

void endpoints_clear(struct endpoints *endpoints);
DEFINE_AUTO_VALUE(struct endpoints, endpoints_clear)

/* Returns a descriptor to keep open while the server listens. It holds a lock by which clients know
 * that the ports are still the server's, and safe to send its token to. */
int endpoints_write(int directory, const char *api, const char *data_plane, struct error *error);

/* ERROR_NOT_FOUND if there is no such file. From then on, this process knows that server by its
 * PUBLIC_KEY_FILE, since its certificate is seldom made out to a local address. */
int endpoints_read(const char *directory, struct endpoints *ret_endpoints, struct error *error);

int endpoints_read_token(const char *directory, struct token *ret_token, struct error *error);

/* A --token-file. It is only read, since it may be shared with other servers. */
int endpoints_read_token_file(const char *path, struct token *ret_token, struct error *error);
