#include "api/cursor.h"

#include "base/crypto.h"
#include "base/text.h"
#include "model/field.h"

#define PREFIX "pc1_"

static void replace_all(char *text, char from, char to) {
    for (char *found = strchr(text, from); found; found = strchr(found, from))
        *found = to;
}

static char *base64url_encode(const char *text) {
    AUTO(buffer_clear) struct buffer standard = BUFFER_WITH_LIMIT(CURSOR_LENGTH_MAX);
    base64_encode(&standard, text, strlen(text));

    char *encoded = text_from_bytes(buffer_text(&standard), strcspn(buffer_text(&standard), "="));
    replace_all(encoded, '+', '-');
    replace_all(encoded, '/', '_');
    return encoded;
}

static char *base64url_decode(const char *encoded) {
    AUTO_FREE char *standard = text_format("%s%.*s", encoded, (int)(-strlen(encoded) % 4), "===");
    replace_all(standard, '-', '+');
    replace_all(standard, '_', '/');

    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(CURSOR_LENGTH_MAX);
    return base64_decode(&text, standard, strlen(standard)) ? text_duplicate(buffer_text(&text))
                                                            : NULL;
}

/* The payload has no dot, so no other pair gives the same text. */
static struct digest sign(const char *key, const char *collection, const char *payload) {
    AUTO_FREE char *text = text_format(PREFIX "%s.%s", payload, collection);
    return digest_keyed(key, text, strlen(text));
}

char *cursor_make(const char *key, const char *collection, const char *position) {
    AUTO_FREE char *payload = base64url_encode(position);
    struct digest signature = sign(key, collection, payload);
    return text_format(PREFIX "%s.%s", payload, signature.text);
}

/* Nothing is decoded until the signature has been checked. */
static char *position_of(const char *key, const char *collection, const char *cursor) {
    const char *start = text_after(cursor, PREFIX);
    const char *dot = start ? strchr(start, '.') : NULL;
    struct digest given = {{0}};
    if (!dot || strlen(cursor) > CURSOR_LENGTH_MAX ||
        !text_copy(given.text, sizeof given.text, dot + 1))
        return NULL;

    AUTO_FREE char *payload = text_from_bytes(start, (size_t)(dot - start));
    struct digest expected = sign(key, collection, payload);
    return digest_equal(&given, &expected) ? base64url_decode(payload) : NULL;
}

int cursor_open(const char *key, const char *collection, const char *cursor, char **ret_position,
                struct error *error) {
    *ret_position = position_of(key, collection, cursor);
    if (!*ret_position)
        return field_invalid(error, "cursor",
                             "is not a next_cursor of this list; leave it out to start again");
    return 0;
}
