/* One TLS connection, over a socket that does not block and that stays the caller's. One thread at
 * a time may use it. Only the handshake waits. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "http/tls.h"

/* Must not be moved once it is open. Zeroed, it is closed. */
struct tls_stream {
    int socket;

    /* What to poll for before the next call that receives, and the next that sends or ends. */
    short receive_events;
    short send_events;

    enum tls_input {
        TLS_INPUT_OPEN,
        TLS_INPUT_ENDED, /* the peer said that it has no more */
        TLS_INPUT_CUT,   /* nothing more will come, but it did not say so */
    } input;

    /* Private. */
    struct ssl_st *session;
    bool socket_ended;
};

/* Each does the handshake. `name` is what the server's certificate must be for. */
int tls_stream_accept(struct tls_stream *stream, struct tls_context *context, int socket,
                      struct deadline deadline, struct error *error);
int tls_stream_connect(struct tls_stream *stream, struct tls_context *context, int socket,
                       const char *name, struct deadline deadline, struct error *error);

/* Appends what has come, until the buffer is full. Only when it leaves room does polling tell of
 * more. An end is noted in `input`. */
void tls_stream_receive(struct tls_stream *stream, struct buffer *buffer);

/* Sends what the socket takes now, and drops that from `buffer`, whose rest must be offered again.
 * False if the connection is broken. */
bool tls_stream_send(struct tls_stream *stream, struct buffer *buffer);

/* Says that no more will be sent. False if it has to be called again. */
bool tls_stream_end(struct tls_stream *stream);

void tls_stream_clear(struct tls_stream *stream);
DEFINE_AUTO_VALUE(struct tls_stream, tls_stream_clear)

/* In tls.c. NULL if memory is short. */
struct ssl_st *tls_context_new_session(struct tls_context *context);

/* Why OpenSSL's last call on this thread failed. Empties its queue of errors. */
const char *tls_take_reason(void);
