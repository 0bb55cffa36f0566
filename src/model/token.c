#include "model/token.h"

#include "base/random.h"
#include "base/text.h"

#define SECRET_SIZE ((size_t)32)

static const char *const prefixes[] = {
    [TOKEN_MANAGEMENT] = "", [TOKEN_ATTACH] = TOKEN_ATTACH_PREFIX};

struct token token_generate(enum token_kind kind) {
    uint8_t secret[SECRET_SIZE];
    random_fill(secret, sizeof secret);

    struct token token = {{0}};
    hex_encode(secret, sizeof secret, stpcpy(token.text, prefixes[kind]));
    return token;
}

bool token_has_shape(const char *text, enum token_kind kind) {
    const char *digits = text_after(text, prefixes[kind]);
    return digits && hex_is_valid(digits, 2 * SECRET_SIZE);
}
