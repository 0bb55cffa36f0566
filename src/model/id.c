#include "model/id.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"

#define COUNTER_BITS 12

/* Milliseconds with a counter below them, never the same twice. */
static uint64_t next_stamp(void) {
    static _Atomic uint64_t latest;
    uint64_t now = (uint64_t)clock_wall() << COUNTER_BITS;
    uint64_t seen = latest;
    while (!atomic_compare_exchange_weak(&latest, &seen, MAX(now, seen + 1))) {
    }
    return MAX(now, seen + 1);
}

void id_generate(const char *prefix, char ret_text[ID_TEXT_SIZE]) {
    uint64_t stamp = next_stamp();
    uint64_t random = 0;
    random_fill(&random, sizeof random);

    snprintf(ret_text, ID_TEXT_SIZE, "%s%08x-%04x-7%03x-%04x-%012llx", prefix,
             (unsigned)(stamp >> 28), (unsigned)(stamp >> COUNTER_BITS) & 0xffff,
             (unsigned)stamp & 0xfff, 0x8000 | (unsigned)(random >> 50),
             (unsigned long long)random & 0xffffffffffff);
}

static bool is_uuid(const char *text) {
    for (size_t i = 0; i < UUID_TEXT_LENGTH; i++) {
        bool hyphen = i == 8 || i == 13 || i == 18 || i == 23;
        if (hyphen ? text[i] != '-' : !isxdigit((unsigned char)text[i]))
            return false;
    }
    return text[UUID_TEXT_LENGTH] == '\0';
}

int id_parse(const char *prefix, const char *field, const char *text, char ret_text[ID_TEXT_SIZE],
             struct error *error) {
    const char *uuid = text_after(text, prefix);
    if (!uuid || !is_uuid(uuid))
        return error_set_detail(error, ERROR_INVALID, "field", field,
                                *prefix ? "%s must be \"%s\" and a hyphenated UUID"
                                        : "%s must be %sa hyphenated UUID",
                                field, prefix);

    text_copy(ret_text, ID_TEXT_SIZE, text);
    for (char *c = ret_text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return 0;
}

struct id_digits id_digits(const char *id) {
    struct id_digits digits = {{0}};
    size_t length = 0;
    for (const char *c = strchr(id, '_') ?: id; *c && length + 1 < sizeof digits.text; c++)
        if (isxdigit((unsigned char)*c))
            digits.text[length++] = *c;
    return digits;
}

bool id_from_digits(const char *prefix, const char *digits, char ret_text[ID_TEXT_SIZE]) {
    if (!hex_is_valid(digits, sizeof(struct id_digits) - 1))
        return false;
    snprintf(ret_text, ID_TEXT_SIZE, "%s%.8s-%.4s-%.4s-%.4s-%.12s", prefix, digits, digits + 8,
             digits + 12, digits + 16, digits + 20);
    return true;
}
