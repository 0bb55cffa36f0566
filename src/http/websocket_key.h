/* The proof by which a server shows that it understood a WebSocket handshake. */
#pragma once

#define WEBSOCKET_KEY_SIZE 16 /* before base64 */
#define WEBSOCKET_VERSION "13"

struct websocket_proof {
    char text[29];
};

/* The Sec-WebSocket-Accept for a Sec-WebSocket-Key. */
struct websocket_proof websocket_prove(const char *key);
