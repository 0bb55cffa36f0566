#include "gateway/hello.h"

#include "base/text.h"
#include "gateway/network_order.h"

#define CLIENT_HELLO 1
#define SERVER_HELLO 2
#define RANDOM_SIZE 32

enum extension {
    EXTENSION_SERVER_NAME = 0,
    EXTENSION_ALPN = 16,
    EXTENSION_ENCRYPTED_HELLO = 0xfe0d,
    EXTENSION_ENCRYPTED_NAME = 0xffce,
};

/* The "random" that marks a HelloRetryRequest (RFC 8446, 4.1.3). */
static const uint8_t retry_mark[RANDOM_SIZE] = {
    0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11, 0xbe, 0x1d, 0x8c, 0x02, 0x1e, 0x65, 0xb8, 0x91,
    0xc2, 0xa2, 0x11, 0x16, 0x7a, 0xbb, 0x8c, 0x5e, 0x07, 0x9e, 0x09, 0xe2, 0xc8, 0xa8, 0x33, 0x9c,
};

static int refuse(const char *reason, struct error *error) {
    return error_set(error, ERROR_PROTOCOL, "the TLS hello is not valid: %s", reason);
}

size_t tls_record_size(const uint8_t *bytes, size_t length) {
    struct reader reader = {bytes, length, false};
    reader_take(&reader, 3);
    reader_take_counted(&reader, 2);
    return reader.failed ? 0 : length - reader.length;
}

/* Joins records until they hold one handshake message. Returns their size, or 0 for more. */
static int join_records(const uint8_t *bytes, size_t length, struct buffer *message,
                        struct error *error) {
    for (size_t used = 0; used < length;) {
        if (bytes[used] != TLS_RECORD_HANDSHAKE)
            return refuse("it has a record of another kind", error);
        size_t size = tls_record_size(bytes + used, length - used);
        if (size == 0)
            break;
        if (size == TLS_RECORD_HEADER_SIZE)
            return refuse("it has an empty record", error);
        buffer_append(message, bytes + used + TLS_RECORD_HEADER_SIZE,
                      size - TLS_RECORD_HEADER_SIZE);
        used += size;

        struct reader reader = {message->data, message->length, false};
        reader_take(&reader, 1);
        size_t announced = reader_take_big(&reader, 3);
        if (message->failed || announced > HELLO_SIZE_MAX)
            return refuse("it is too large", error);
        if (!reader.failed && reader.length >= announced)
            return (int)used;
    }
    return 0;
}

static int parse_server_name(struct reader *content, struct hello *hello, struct error *error) {
    struct reader list = reader_take_counted(content, 2);
    uint32_t kind = reader_take_big(&list, 1);
    struct reader name = reader_take_counted(&list, 2);
    if (name.failed || kind != 0 || list.length > 0 || content->length > 0)
        return refuse("it must name exactly one server", error);
    if (name.length == 0 || name.length >= sizeof hello->server_name ||
        memchr(name.data, '\0', name.length))
        return refuse("its server name is malformed", error);

    memcpy(hello->server_name, name.data, name.length);
    return 0;
}

static int parse_protocols(struct reader *content, struct hello *hello, struct error *error) {
    for (struct reader list = reader_take_counted(content, 2); list.length > 0;) {
        struct reader name = reader_take_counted(&list, 1);
        if (name.length == 0)
            return refuse("its list of protocols is malformed", error);
        protocols_add(&hello->protocols, name.data, name.length);
    }
    return 0;
}

static int parse_extensions(struct reader *extensions, struct hello *hello, struct error *error) {
    uint8_t seen[(UINT16_MAX + 1) / 8] = {0};

    while (extensions->length > 0) {
        uint32_t type = reader_take_big(extensions, 2);
        struct reader content = reader_take_counted(extensions, 2);
        if (content.failed)
            return refuse("an extension is cut short", error);
        if (isset(seen, type))
            return refuse("an extension is repeated", error);
        setbit(seen, type);

        if (type == EXTENSION_SERVER_NAME)
            TRY(parse_server_name(&content, hello, error));
        else if (type == EXTENSION_ALPN)
            TRY(parse_protocols(&content, hello, error));
        else if (type == EXTENSION_ENCRYPTED_HELLO || type == EXTENSION_ENCRYPTED_NAME)
            hello->encrypted = true;
    }
    return 0;
}

int hello_parse(const uint8_t *bytes, size_t length, struct hello *ret_hello, struct error *error) {
    AUTO(buffer_clear) struct buffer message = BUFFER_WITH_LIMIT(HELLO_SIZE_MAX);
    *ret_hello = (struct hello){.size = (size_t)TRY(join_records(bytes, length, &message, error))};
    if (ret_hello->size == 0)
        return 0;

    struct reader reader = {message.data, message.length, false};
    if (reader_take_big(&reader, 1) != CLIENT_HELLO)
        return refuse("it is another message", error);

    struct reader body = reader_take_counted(&reader, 3);
    reader_take(&body, 2 + RANDOM_SIZE);
    reader_take_counted(&body, 1); /* the session */
    reader_take_counted(&body, 2); /* ciphers */
    reader_take_counted(&body, 1); /* compression */
    struct reader extensions = body.length > 0 ? reader_take_counted(&body, 2) : body;
    if (body.failed || body.length > 0 || reader.length > 0)
        return refuse("its lengths do not add up", error);

    TRY(parse_extensions(&extensions, ret_hello, error));
    return 1;
}

int hello_is_retried(const uint8_t *bytes, size_t length, bool *ret_retried, struct error *error) {
    AUTO(buffer_clear) struct buffer message = BUFFER_WITH_LIMIT(HELLO_SIZE_MAX);
    if (TRY(join_records(bytes, length, &message, error)) == 0)
        return 0;

    struct reader reader = {message.data, message.length, false};
    uint32_t type = reader_take_big(&reader, 1);
    reader_take(&reader, 3 + 2);
    const uint8_t *random = reader_take(&reader, RANDOM_SIZE);
    if (type != SERVER_HELLO || !random)
        return refuse("the server answered with another message", error);

    *ret_retried = memcmp(random, retry_mark, RANDOM_SIZE) == 0;
    return 1;
}

bool protocols_contain(const struct protocols *protocols, const char *name) {
    for (struct reader list = {protocols->bytes, protocols->length, false}; list.length > 0;) {
        struct reader item = reader_take_counted(&list, 1);
        if (item.failed)
            break;
        if (item.length == strlen(name) && memcmp(item.data, name, item.length) == 0)
            return true;
    }
    return false;
}

void protocols_add(struct protocols *protocols, const void *name, size_t length) {
    if (length == 0 || length >= sizeof protocols->bytes - protocols->length)
        return;
    protocols->bytes[protocols->length] = (uint8_t)length;
    memcpy(protocols->bytes + protocols->length + 1, name, length);
    protocols->length += 1 + length;
}
