/* OpenSSL reaches the socket through our own BIO. That raises no SIGPIPE, and hides the socket's
 * end from OpenSSL, which would take it for fatal and refuse to send what is still owed. */
#include "http/tls_stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/thread.h"

#define RECORD_SIZE (16 * KIB)

static BIO_METHOD *socket_method;

static int read_socket(BIO *bio, char *ret_bytes, int size) {
    struct tls_stream *stream = BIO_get_data(bio);
    ssize_t received = recv(stream->socket, ret_bytes, (size_t)size, MSG_DONTWAIT);

    BIO_clear_retry_flags(bio);
    if (received > 0)
        return (int)received;
    if (received == 0 || (errno != EAGAIN && errno != EINTR))
        stream->socket_ended = true;
    BIO_set_retry_read(bio);
    return -1;
}

static int write_socket(BIO *bio, const char *bytes, int length) {
    const struct tls_stream *stream = BIO_get_data(bio);
    ssize_t sent = send(stream->socket, bytes, (size_t)length, MSG_DONTWAIT | MSG_NOSIGNAL);

    BIO_clear_retry_flags(bio);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR))
        BIO_set_retry_write(bio);
    return (int)sent;
}

static long control_socket(BIO *bio __attribute__((unused)), int command,
                           long number __attribute__((unused)),
                           void *pointer __attribute__((unused))) {
    return command == BIO_CTRL_FLUSH;
}

static void make_socket_method(void) {
    socket_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "berth socket");
    if (!socket_method || !BIO_meth_set_read(socket_method, read_socket) ||
        !BIO_meth_set_write(socket_method, write_socket) ||
        !BIO_meth_set_ctrl(socket_method, control_socket))
        abort();
}

const char *tls_take_reason(void) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason ?: "the connection was closed";
}

static int open_stream(struct tls_stream *stream, struct tls_context *context, int socket,
                       struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_socket_method);

    *stream = (struct tls_stream){
        .socket = socket,
        .receive_events = POLLIN,
        .send_events = POLLOUT,
        .session = tls_context_new_session(context),
    };
    BIO *bio = stream->session ? BIO_new(socket_method) : NULL;
    if (!bio)
        return error_set(error, ERROR_INTERNAL, "cannot begin TLS: %s", tls_take_reason());

    BIO_set_data(bio, stream);
    BIO_set_init(bio, 1);
    SSL_set_bio(stream->session, bio, bio);
    return 0;
}

/* What a call that gave `result` waits for; 0 if it has failed for good. */
static short awaited(const struct tls_stream *stream, int result) {
    int reason = SSL_get_error(stream->session, result);
    if (reason == SSL_ERROR_WANT_WRITE)
        return POLLOUT;
    return reason == SSL_ERROR_WANT_READ && !stream->socket_ended ? POLLIN : 0;
}

static int shake_hands(struct tls_stream *stream, struct deadline deadline, struct error *error) {
    for (;;) {
        ERR_clear_error();
        int result = SSL_do_handshake(stream->session);
        if (result == 1)
            return 0;

        short events = awaited(stream, result);
        if (!events)
            break;
        if (deadline_passed(deadline) || io_wait(stream->socket, events, deadline, NULL) < 0)
            return error_set(error, ERROR_TIMED_OUT, "the TLS handshake timed out");
    }

    long verdict = SSL_get_verify_result(stream->session);
    const char *reason = tls_take_reason();
    return error_set(error, ERROR_PROTOCOL, "the TLS handshake failed: %s",
                     verdict == X509_V_OK ? reason : X509_verify_cert_error_string(verdict));
}

int tls_stream_accept(struct tls_stream *stream, struct tls_context *context, int socket,
                      struct deadline deadline, struct error *error) {
    TRY(open_stream(stream, context, socket, error));
    SSL_set_accept_state(stream->session);
    return shake_hands(stream, deadline, error);
}

int tls_stream_connect(struct tls_stream *stream, struct tls_context *context, int socket,
                       const char *name, struct deadline deadline, struct error *error) {
    TRY(open_stream(stream, context, socket, error));

    /* To OpenSSL an empty name means any, and a leading dot any below it. */
    if (!*name || *name == '.' ||
        !X509_VERIFY_PARAM_set1_host(SSL_get0_param(stream->session), name, 0))
        return error_set(error, ERROR_INVALID, "\"%s\" cannot name a certificate", name);
    SSL_set_connect_state(stream->session);
    return shake_hands(stream, deadline, error);
}

void tls_stream_receive(struct tls_stream *stream, struct buffer *buffer) {
    while (stream->input == TLS_INPUT_OPEN && buffer->length < buffer->limit) {
        size_t most = MIN(buffer->limit - buffer->length, RECORD_SIZE);
        ERR_clear_error();
        int result = SSL_read(stream->session, buffer_reserve(buffer, most), (int)most);
        if (result > 0) {
            buffer_commit(buffer, (size_t)result);
            continue;
        }

        stream->receive_events = awaited(stream, result);
        if (SSL_get_error(stream->session, result) == SSL_ERROR_ZERO_RETURN)
            stream->input = TLS_INPUT_ENDED;
        else if (!stream->receive_events)
            stream->input = TLS_INPUT_CUT;
        return;
    }
}

bool tls_stream_send(struct tls_stream *stream, struct buffer *buffer) {
    size_t done = 0;
    stream->send_events = POLLOUT;

    while (done < buffer->length) {
        ERR_clear_error();
        int result = SSL_write(stream->session, buffer->data + done,
                               (int)MIN(buffer->length - done, RECORD_SIZE));
        if (result <= 0) {
            stream->send_events = awaited(stream, result);
            break;
        }
        done += (size_t)result;
    }
    buffer_consume(buffer, done);
    return stream->send_events != 0;
}

bool tls_stream_end(struct tls_stream *stream) {
    ERR_clear_error();
    int result = SSL_shutdown(stream->session);
    stream->send_events = POLLOUT;
    return result >= 0 || awaited(stream, result) != POLLOUT;
}

void tls_stream_clear(struct tls_stream *stream) {
    SSL_free(TAKE_POINTER(stream->session));
    ERR_clear_error();
}
