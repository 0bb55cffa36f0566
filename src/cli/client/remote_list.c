#include "cli/client/remote_list.h"

#include "base/text.h"

#define PAGE_LIMIT 1000

/* The server's largest collections are a tenth of this by default. */
#define PAGES_MAX 1000

int remote_list_pages(struct remote *remote, const char *path,
                      int (*visit)(void *context, const json_t *page, struct error *error),
                      void *context, struct error *error) {
    AUTO_FREE char *cursor = NULL;
    for (unsigned pages = 0; pages < PAGES_MAX; pages++) {
        json_auto_t *page = NULL;
        TRY(remote_get(remote, &page, error, "%s%climit=%d%s%s", path,
                       strchr(path, '?') ? '&' : '?', PAGE_LIMIT, cursor ? "&cursor=" : "",
                       cursor ?: ""));
        if (!json_is_array(json_object_get(page, "data")))
            return error_set(error, ERROR_PROTOCOL, "the server's reply is not a page");
        TRY(visit(context, page, error));

        const char *next = remote_text(page, "next_cursor");
        if (*next == '\0')
            return 0;
        free(cursor);
        cursor = remote_escape(next);
    }
    return error_set(error, ERROR_TOO_LARGE, "%s has over %d pages", path, PAGES_MAX);
}

static int gather(void *items, const json_t *page, struct error *error) {
    if (json_array_extend(items, json_object_get(page, "data")) < 0)
        return error_set(error, ERROR_INTERNAL, "cannot hold so many items");
    return 0;
}

int remote_list(struct remote *remote, const char *path, json_t **ret_items, struct error *error) {
    json_auto_t *items = json_array();
    TRY(remote_list_pages(remote, path, gather, items, error));
    *ret_items = TAKE_POINTER(items);
    return 0;
}

int remote_list_of(struct remote *remote, const struct sandbox_id *sandbox, const char *collection,
                   json_t **ret_items, struct error *error) {
    AUTO_FREE char *path = text_format("/v1/sandboxes/%s/%s", sandbox->text, collection);
    return remote_list(remote, path, ret_items, error);
}
