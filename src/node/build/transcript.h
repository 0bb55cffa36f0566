/* A build's log: what it says itself, and what its commands print, as printable lines in which its
 * secrets are masked. */
#pragma once

#include "node/build.h"

#define TRANSCRIPT_TAIL_SIZE 320

/* Zeroed but for the request, it is ready. */
struct transcript {
    const struct build_request *request;
    struct buffer pending;           /* a line of output that has not ended */
    char tail[TRANSCRIPT_TAIL_SIZE]; /* the last lines of output, joined */
};

void transcript_note(struct transcript *transcript, const char *format, ...) PRINTF_LIKE(2);

/* Takes output in pieces of any size. */
void transcript_add(struct transcript *transcript, const uint8_t *bytes, size_t length);

/* Ends the last line of output, if that has not ended. */
void transcript_flush(struct transcript *transcript);

void transcript_clear(struct transcript *transcript);
