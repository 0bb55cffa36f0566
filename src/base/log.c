#include "base/log.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"

void log_line(const char *label, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    text_make_printable(message);
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, label, message);
}
