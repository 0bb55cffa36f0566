/* Turns bytes into the response to one request. It does no I/O.
 *
 * Interim responses, but for 101, are passed over, and trailers are dropped. Bad input is
 * ERROR_PROTOCOL, and a head past a limit is ERROR_TOO_LARGE. */
#pragma once

#include <llhttp.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text_list.h"

/* Both count the interim responses too. */
#define RESPONSE_HEAD_SIZE_MAX (64 * KIB)
#define RESPONSE_HEADERS_MAX 256

/* Must not be moved once it is initialised. */
struct response_parser {
    /* Valid once the head is complete. The texts hold no control character but tab. */
    bool head_complete;
    int status;
    int64_t content_length; /* -1 if it is not stated */
    struct text_list names;
    struct text_list values;

    bool continued; /* a 100 has come */
    bool complete;  /* a 101 is complete with its head */

    /* Private. */
    llhttp_t llhttp;
    bool to_head;
    size_t head_size;
    size_t header_count;
    struct buffer name;
    struct buffer value;
    struct buffer *body;
};

/* `to_head` says that the request's method was HEAD. */
void response_parser_init(struct response_parser *parser, bool to_head);
void response_parser_clear(struct response_parser *parser);
DEFINE_AUTO_VALUE(struct response_parser, response_parser_clear)

/* Takes from the front of `input` what belongs to the response, and appends the body's content to
 * `body`. That is never more than was taken. */
int response_parser_feed(struct response_parser *parser, struct reader *input, struct buffer *body,
                         struct error *error);

/* For when the connection has ended. ERROR_DISCONNECTED unless the response is then complete. */
int response_parser_finish(struct response_parser *parser, struct error *error);
