#include "gateway/sniff.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define HTTP2_PREFACE "PRI * HTTP/2.0\r\n"

static bool starts_with(const uint8_t *bytes, size_t length, const char *prefix) {
    return length >= strlen(prefix) &&
           strncasecmp((const char *)bytes, prefix, strlen(prefix)) == 0;
}

/* A word, white space, and then a version somewhere in the same line. */
static enum speech sniff_line(const uint8_t *bytes, size_t length) {
    size_t at = 0;
    while (at < length && isspace(bytes[at]))
        at++;
    while (at < length && (isalpha(bytes[at]) || bytes[at] == '-' || bytes[at] == '_'))
        at++;
    if (at < length && (!isspace(bytes[at]) || bytes[at] == '\n'))
        return SPEECH_OTHER;

    for (; at < length; at++) {
        if (bytes[at] == '\n' || bytes[at] == '\0')
            return SPEECH_OTHER;
        if (isspace(bytes[at]) && starts_with(bytes + at + 1, length - at - 1, "HTTP/"))
            return memchr(bytes + at, '\n', length - at) ? SPEECH_HTTP1 : SPEECH_UNDECIDED;
    }
    return SPEECH_UNDECIDED;
}

/* The line must be whole: it could still turn out to be a request with an odd method. */
static enum speech sniff_banner(const uint8_t *bytes, size_t length) {
    const uint8_t *end = memchr(bytes, '\n', length);
    if (!end)
        return SPEECH_UNDECIDED;
    for (const uint8_t *at = bytes; at < end; at++)
        if (starts_with(at, (size_t)(end - at), "HTTP/"))
            return SPEECH_HTTP1;
    return SPEECH_SSH;
}

enum speech sniff(const uint8_t *bytes, size_t length) {
    if (length == 0)
        return SPEECH_UNDECIDED;

    /* Any kind of record, and the hello of SSL 2, which some servers still take. */
    if (bytes[0] >= 20 && bytes[0] <= 24)
        return length < 2 ? SPEECH_UNDECIDED : bytes[1] == 3 ? SPEECH_TLS : SPEECH_OTHER;
    if (bytes[0] >= 0x80 && length >= 4 && bytes[2] == 1 && bytes[3] == 3)
        return SPEECH_TLS;

    if (starts_with(bytes, length, "SSH-2.0-"))
        return sniff_banner(bytes, length);
    if (starts_with(bytes, length, HTTP2_PREFACE))
        return SPEECH_HTTP2;
    return sniff_line(bytes, length);
}
