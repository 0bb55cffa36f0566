#include "agent/hosts.h"

#include <string.h>

#define MARK "# this line is rewritten by berth-agent"

static bool contains(const char *bytes, size_t length, const char *word) {
    return memmem(bytes, length, word, strlen(word)) != NULL;
}

static void append_own_line(const char *hostname, struct buffer *target) {
    buffer_append_text(target, "127.0.1.1\t");
    buffer_append_text(target, hostname);
    buffer_append_text(target, " " MARK "\n");
}

void hosts_rewrite(const char *old, size_t length, const char *hostname, struct buffer *target) {
    if (!contains(old, length, "localhost"))
        buffer_append_text(target, "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost\n");

    bool named = !hostname;
    for (size_t at = 0; at < length;) {
        const char *line = old + at;
        const char *newline = memchr(line, '\n', length - at);
        size_t line_length = newline ? (size_t)(newline - line) : length - at;
        if (!contains(line, line_length, MARK)) {
            buffer_append(target, line, line_length);
            buffer_append_text(target, "\n");
        } else if (!named) {
            append_own_line(hostname, target);
            named = true;
        }
        at += line_length + 1;
    }

    if (!named)
        append_own_line(hostname, target);
}
