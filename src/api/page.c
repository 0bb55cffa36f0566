#include "api/page.h"

#include "api/cursor.h"
#include "base/text.h"
#include "model/field.h"

/* Kept free for the cursor and what stands around it. */
#define END_SIZE (CURSOR_LENGTH_MAX + 64)

int page_begin(struct page *page, const struct url_query *query, const char *key,
               const char *collection, struct error *error) {
    *page = (struct page){
        .body = BUFFER_WITH_LIMIT(PAGE_BYTES_MAX),
        .key = key,
        .collection = collection,
    };
    buffer_append_text(&page->body, "{\"data\":[");

    uint64_t limit = 0;
    if (!text_to_unsigned(url_query_find(query, "limit") ?: "0", UINT16_MAX, &limit))
        return field_invalid(error, "limit", "must be an integer from 0 to %d", UINT16_MAX);
    page->limit = limit == 0 ? PAGE_LIMIT_DEFAULT : MIN(limit, PAGE_LIMIT_MAX);

    const char *cursor = url_query_find(query, "cursor");
    return cursor ? cursor_open(key, collection, cursor, &page->after, error) : 0;
}

void page_add(struct page *page, json_t *item, const char *position) {
    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(PAGE_BYTES_MAX);
    if (page->last)
        buffer_append_text(&text, ",");
    buffer_append_json(&text, item);
    page->body.failed |= text.failed;

    page->full |= page->last && page->body.length + text.length + END_SIZE > PAGE_BYTES_MAX;
    if (page->full)
        return;

    buffer_append(&page->body, text.data, text.length);
    page_skip_to(page, position);
}

void page_skip_to(struct page *page, const char *position) {
    if (page->full)
        return;
    free(page->last);
    page->last = text_duplicate(position);
}

void page_end(struct page *page, bool more) {
    if (page->last && (more || page->full)) {
        AUTO_FREE char *cursor = cursor_make(page->key, page->collection, page->last);
        buffer_append_format(&page->body, "],\"next_cursor\":\"%s\"}", cursor);
    } else {
        buffer_append_text(&page->body, "],\"next_cursor\":null}");
    }
}

void page_add_member(struct page *page, const char *name, json_t *value) {
    page->body.length--; /* its closing brace */
    buffer_append_format(&page->body, ",\"%s\":", name);
    buffer_append_json(&page->body, value);
    buffer_append_text(&page->body, "}");
}

void page_clear(struct page *page) {
    free(page->after);
    free(page->last);
    buffer_clear(&page->body);
    *page = (struct page){0};
}
