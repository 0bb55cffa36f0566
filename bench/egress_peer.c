/* Both ends of the HTTPS that egress.py times.
 *
 *     origin CERTIFICATE KEY
 *         serves HTTP/1.1 for a.test; a path is the number of bytes to send back
 *     client AUTHORITY TIMES UP DOWN OFFERS_HTTP2
 *         prints the seconds that each connection took, from its lookup to the last of DOWN bytes,
 *         after sending UP */
#include <err.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>

#include "base/clock.h"
#include "base/text.h"

#define HOST "a.test"
#define LENGTH_HEADER "Content-Length: "

DEFINE_AUTO_POINTER(SSL, SSL_free)

static char block[64 * KIB];

static void require(bool condition, const char *what) {
    if (condition)
        return;
    ERR_print_errors_fp(stderr);
    err(EXIT_FAILURE, "cannot %s", what);
}

static uint64_t number(const char *text) {
    return strtoull(text, NULL, 10);
}

static SSL *tls_on(SSL_CTX *context, int socket) {
    SSL *tls = SSL_new(context);
    require(tls && SSL_set_fd(tls, socket), "set up TLS");
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    SSL_set_read_ahead(tls, 1);
    return tls;
}

static void send_message(SSL *tls, const char *first_lines, uint64_t length) {
    AUTO_FREE char *head =
        text_format("%s\r\n" LENGTH_HEADER "%llu\r\n\r\n", first_lines, (unsigned long long)length);
    require(SSL_write(tls, head, (int)strlen(head)) > 0, "send a head");
    for (size_t sent = 0; length > 0; length -= sent)
        require(SSL_write_ex(tls, block, MIN(length, sizeof block), &sent), "send a body");
}

/* Returns the head, allocated. */
static char *receive_message(SSL *tls) {
    char head[1024] = "";
    for (size_t at = 0; at < 4 || !text_equal(head + at - 4, "\r\n\r\n"); at++)
        require(at < sizeof head - 1 && SSL_read(tls, head + at, 1) == 1, "receive a head");

    const char *header = strstr(head, LENGTH_HEADER);
    uint64_t length = header ? number(header + strlen(LENGTH_HEADER)) : 0;
    for (size_t received = 0; length > 0; length -= received)
        require(SSL_read_ex(tls, block, MIN(length, sizeof block), &received), "receive a body");
    return text_duplicate(head);
}

static void serve(const char *certificate, const char *key) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    require(context && SSL_CTX_use_certificate_chain_file(context, certificate) &&
                SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM),
            "load the certificate");

    int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(443)};
    require(listener >= 0 && bind(listener, (struct sockaddr *)&any, sizeof any) == 0 &&
                listen(listener, 16) == 0,
            "listen");
    puts("listening");

    for (;;) {
        AUTO_CLOSE int socket = accept(listener, NULL, NULL);
        AUTO(SSL_free) SSL *tls = tls_on(context, socket);
        require(SSL_accept(tls) == 1, "accept TLS");

        AUTO_FREE char *head = receive_message(tls);
        send_message(tls, "HTTP/1.1 200 OK", number(text_after(head, "POST /") ?: "0"));
        SSL_read(tls, block, 1);
    }
}

static void fetch(SSL_CTX *context, uint64_t up, const char *down) {
    int64_t began = clock_wall_nanoseconds();
    struct addrinfo *found = NULL;
    require(getaddrinfo(HOST, "443", &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) == 0,
            "look up " HOST);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(fd >= 0 && connect(fd, found->ai_addr, found->ai_addrlen) == 0, "connect");
    freeaddrinfo(found);

    AUTO(SSL_free) SSL *tls = tls_on(context, fd);
    require(SSL_set_tlsext_host_name(tls, HOST) && SSL_set1_host(tls, HOST) &&
                SSL_connect(tls) == 1,
            "start TLS");
    AUTO_FREE char *request = text_format("POST /%s HTTP/1.1\r\nHost: " HOST, down);
    send_message(tls, request, up);
    AUTO_FREE char *head = receive_message(tls);
    require(text_after(head, "HTTP/1.1 200 ") != NULL, "get status 200");

    printf("%.6f\n", (double)(clock_wall_nanoseconds() - began) / 1e9);
    SSL_shutdown(tls);
}

int main(int argc, char **argv) {
    signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);

    /* OpenSSL's own defaults, as the gateway has them. */
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
    if (argc == 4 && text_equal(argv[1], "origin"))
        serve(argv[2], argv[3]);
    if (argc != 7 || !text_equal(argv[1], "client"))
        errx(EXIT_FAILURE, "this program is started by bench/egress.py");

    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    require(context && SSL_CTX_load_verify_file(context, argv[2]), "load the authority");
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    const char *offer = number(argv[6]) ? "\2h2\10http/1.1" : "\10http/1.1";
    SSL_CTX_set_alpn_protos(context, (const unsigned char *)offer, (unsigned)strlen(offer));
    for (uint64_t left = number(argv[3]); left > 0; left--)
        fetch(context, number(argv[4]), argv[5]);
    SSL_CTX_free(context);
    return EXIT_SUCCESS;
}
