/* Tells from a client's first bytes what it is speaking. It does no I/O. */
#pragma once

#include "base/macros.h"

enum speech {
    SPEECH_UNDECIDED, /* more bytes are needed */
    SPEECH_TLS,
    SPEECH_HTTP1,
    SPEECH_HTTP2,
    SPEECH_SSH,
    SPEECH_OTHER,
};

/* Errs towards TLS and HTTP: what a lenient server might take for either is called so, and then
 * meets a strict parser. */
enum speech sniff(const uint8_t *bytes, size_t length);
