#include "tls_front.h"

#include "../unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "../http/peer.h"
#include "base/io.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "http/listener.h"

#define PIECE_SIZE (16 * KIB)

static void certify(struct tls_front *front) {
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);

    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"127.0.0.1", -1, -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -HOUR / SECOND);
    X509_gmtime_adj(X509_getm_notAfter(certificate), HOUR / SECOND);
    X509_set_pubkey(certificate, key);
    assert_true(X509_sign(certificate, key, EVP_sha256()));
    assert_true(SSL_CTX_use_cert_and_key(front->context, certificate, key, NULL, true));

    BIO *file = BIO_new_fd(front->certificate, BIO_NOCLOSE);
    assert_true(PEM_write_bio_X509(file, certificate));
    BIO_free(file);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

/* Writes to the client block, so one that does not read is soon not read from either. */
static void relay(SSL *tls, int client, int server) {
    AUTO(buffer_clear) struct buffer to_server = BUFFER_WITH_LIMIT(PIECE_SIZE);
    for (;;) {
        uint8_t piece[PIECE_SIZE];
        struct pollfd fds[] = {{client, to_server.length ? 0 : POLLIN, 0},
                               {server, to_server.length ? POLLIN | POLLOUT : POLLIN, 0}};
        io_poll(fds, ARRAY_SIZE(fds), DEADLINE_NEVER, NULL);

        if (fds[0].revents) {
            int length = SSL_read(tls, piece, sizeof piece);
            if (length <= 0)
                return;
            buffer_append(&to_server, piece, (size_t)length);
        }
        if (fds[1].revents & POLLIN) {
            ssize_t length = read(server, piece, sizeof piece);
            if (length <= 0 || SSL_write(tls, piece, (int)length) <= 0)
                return;
        }
        if (io_send_available(server, &to_server, NULL) < 0)
            return;
    }
}

static void *serve(void *argument) {
    struct tls_front *front = argument;
    for (;;) {
        io_wait(front->listener, POLLIN, DEADLINE_NEVER, NULL);
        AUTO_CLOSE int client = accept4(front->listener, NULL, NULL, SOCK_CLOEXEC);
        if (client < 0)
            return NULL;

        SSL *tls = SSL_new(front->context);
        if (SSL_set_fd(tls, client) && SSL_accept(tls) > 0) {
            AUTO(peer_close) struct peer server = peer_connect(front->origin);
            relay(tls, client, server.socket);
        }
        SSL_free(tls);
    }
}

struct tls_front *tls_front_start(const char *origin) {
    struct http_origin own;
    struct tls_front *front = NEW(struct tls_front);
    front->origin = origin;
    front->context = SSL_CTX_new(TLS_server_method());
    front->certificate = memfd_create("certificate", MFD_CLOEXEC);
    front->listener = http_listen("127.0.0.1:0", &own, NULL);
    assert_true(front->context && front->certificate >= 0 && front->listener >= 0);

    front->url = text_format("https%s/", text_after(own.text, "http"));
    front->certificate_path = text_format("/proc/self/fd/%d", front->certificate);
    certify(front);

    signal(SIGPIPE, SIG_IGN);
    assert_int_equal(thread_start(serve, front, &front->thread, NULL), 0);
    return front;
}

void tls_front_free(struct tls_front *front) {
    shutdown(front->listener, SHUT_RDWR);
    pthread_join(front->thread, NULL);

    close_fd(&front->listener);
    close_fd(&front->certificate);
    SSL_CTX_free(front->context);
    free(front->url);
    free(front->certificate_path);
    free(front);
}
