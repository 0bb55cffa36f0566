#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void error_fill(struct error *error, enum error_code code, int system_errno, const char *format,
                ...) {
    if (!error)
        return;

    /* The arguments may point into the error that is being replaced. */
    struct error filled = {.code = code, .system_errno = system_errno};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);

    if (system_errno != 0) {
        size_t used = strlen(filled.message);
        snprintf(filled.message + used, sizeof filled.message - used, ": %s",
                 strerrordesc_np(system_errno));
    }
    text_make_printable(filled.message);
    *error = filled;
}

void error_prefix(struct error *error, const char *format, ...) {
    if (!error)
        return;

    char joined[2 * ERROR_MESSAGE_SIZE + 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(joined, ERROR_MESSAGE_SIZE, format, arguments);
    va_end(arguments);

    size_t used = strlen(joined);
    snprintf(joined + used, sizeof joined - used, ": %s", error->message);
    text_copy(error->message, sizeof error->message, joined);
    text_make_printable(error->message);
}

void error_add_detail(struct error *error, const char *key, const char *value) {
    if (!error || error->detail_count == ERROR_DETAILS_MAX)
        return;

    struct error_detail *detail = &error->details[error->detail_count++];
    text_copy(detail->key, sizeof detail->key, key);
    text_copy(detail->value, sizeof detail->value, value);
    text_make_printable(detail->value);
}

const char *error_find_detail(const struct error *error, const char *key) {
    for (size_t i = 0; i < error->detail_count; i++)
        if (text_equal(error->details[i].key, key))
            return error->details[i].value;
    return NULL;
}

bool error_is_shortage(const struct error *error) {
    int cause = error->system_errno;
    return cause == EMFILE || cause == ENFILE || cause == EAGAIN || cause == ENOMEM;
}

bool error_is_hosts(const struct error *error) {
    return error_is_shortage(error) || error->system_errno == ENOSPC ||
           error->system_errno == EDQUOT;
}
