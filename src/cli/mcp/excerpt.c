#include "cli/mcp/excerpt.h"

#include <inttypes.h>

#include "base/text.h"

#define UTF8_CHARACTER_MAX 4
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define REMARKS_SIZE_MAX KIB

/* 0 if the bytes do not start with a character. */
static size_t character_length(const uint8_t *bytes, size_t available) {
    for (size_t length = 1; length <= MIN(available, UTF8_CHARACTER_MAX); length++)
        if (utf8_is_valid(bytes, length))
            return length;
    return 0;
}

size_t excerpt_decode(struct buffer *text, const uint8_t *bytes, size_t length) {
    size_t replaced = 0;
    for (size_t at = 0; at < length;) {
        size_t step = character_length(bytes + at, length - at);
        if (step > 0)
            buffer_append(text, bytes + at, step);
        else
            buffer_append_text(text, REPLACEMENT_CHARACTER);
        replaced += step == 0;
        at += MAX(step, 1);
    }
    return replaced;
}

struct excerpt excerpt_begin(size_t limit) {
    return (struct excerpt){BUFFER_WITH_LIMIT(limit / 2), BUFFER_WITH_LIMIT(limit - limit / 2), 0};
}

void excerpt_clear(struct excerpt *excerpt) {
    buffer_clear(&excerpt->head);
    buffer_clear(&excerpt->tail);
}

void excerpt_add(struct excerpt *excerpt, const uint8_t *bytes, size_t length) {
    if (length == 0)
        return;
    excerpt->total += length;

    size_t for_head = MIN(length, excerpt->head.limit - excerpt->head.length);
    buffer_append(&excerpt->head, bytes, for_head);

    struct buffer *tail = &excerpt->tail;
    size_t for_tail = MIN(length - for_head, tail->limit);
    if (tail->length + for_tail > tail->limit)
        buffer_consume(tail, tail->length + for_tail - tail->limit);
    buffer_append(tail, bytes + length - for_tail, for_tail);
}

/* How many bytes at the start are the rest of a character that began earlier. */
static size_t count_continuing(const struct buffer *bytes) {
    size_t count = 0;
    while (count < MIN(bytes->length, UTF8_CHARACTER_MAX - 1) &&
           (bytes->data[count] & 0xc0) == 0x80)
        count++;
    return count;
}

void excerpt_render(const struct excerpt *excerpt, const char *name, struct buffer *ret_text) {
    const struct buffer *head = &excerpt->head;
    const struct buffer *tail = &excerpt->tail;
    size_t kept = head->length + tail->length;
    AUTO(buffer_clear) struct buffer body =
        BUFFER_WITH_LIMIT(EXCERPT_GROWTH * kept + REMARKS_SIZE_MAX);
    size_t replaced = 0;
    uint64_t cut = excerpt->total - kept;

    if (cut == 0) {
        AUTO(buffer_clear) struct buffer whole = BUFFER_WITH_LIMIT(kept);
        buffer_append(&whole, buffer_text(head), head->length);
        buffer_append(&whole, buffer_text(tail), tail->length);
        replaced = excerpt_decode(&body, whole.data, whole.length);
    } else {
        size_t before = utf8_incomplete_tail(head->data, head->length);
        size_t after = count_continuing(tail);
        cut += before + after;
        replaced = excerpt_decode(&body, head->data, head->length - before);
        buffer_append_format(&body, "\n[... %" PRIu64 " bytes cut ...]\n", cut);
        replaced += excerpt_decode(&body, tail->data + after, tail->length - after);
    }

    *ret_text = BUFFER_WITH_LIMIT(body.length + REMARKS_SIZE_MAX);
    buffer_append_text(ret_text, name);
    if (cut > 0)
        buffer_append_format(ret_text, " (%" PRIu64 " of %" PRIu64 " bytes cut from the middle)",
                             cut, excerpt->total);
    if (replaced > 0)
        buffer_append_format(ret_text, " (bytes that are not UTF-8, shown as U+FFFD: %zu)",
                             replaced);
    buffer_append_text(ret_text, ":\n");
    buffer_append(ret_text, buffer_text(&body), body.length);
}
