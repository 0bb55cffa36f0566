#include "base/log.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"

static void write_plain(const char *label, const char *message) {
    fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, label, message);
}

static void (*writer)(const char *label, const char *message) = write_plain;

void log_set_writer(void (*write)(const char *label, const char *message)) {
    writer = write;
}

void log_line(const char *label, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    text_make_printable(message);
    writer(label, message);
}
