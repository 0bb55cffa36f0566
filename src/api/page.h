/* One page of a collection: `?limit=&cursor=` in, {"data":[...],"next_cursor":...} out. */
#pragma once

#include "api/json.h"
#include "http/url.h"

#define PAGE_LIMIT_DEFAULT 100
#define PAGE_LIMIT_MAX 1000
#define PAGE_BYTES_MAX (8 * MIB)

/* Zeroed, it can be cleared. */
struct page {
    size_t limit;
    char *after; /* the position of the previous page's last item; NULL on the first page */
    struct buffer body;

    /* Private. */
    const char *key;
    const char *collection;
    char *last;
    bool full;
};

/* `key` signs cursors, and `collection` is what they are tied to; both must outlive the page. */
int page_begin(struct page *page, const struct url_query *query, const char *key,
               const char *collection, struct error *error);

/* Takes over `item`. Once the page has no room, this and later items are left for the next. */
void page_add(struct page *page, json_t *item, const char *position);

/* After the last page_add(): the next page starts after `position`, though no item is there. */
void page_skip_to(struct page *page, const char *position);

/* Completes page->body. `more` says whether the collection goes on after what was offered. */
void page_end(struct page *page, bool more);

/* Adds a member beside "data" to a completed page, and takes over `value`. */
void page_add_member(struct page *page, const char *name, json_t *value);

void page_clear(struct page *page);
DEFINE_AUTO_VALUE(struct page, page_clear)
