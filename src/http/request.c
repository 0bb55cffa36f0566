#include "http/request.h"

#include <strings.h>

#include "base/text.h"

const char *http_request_header(const struct http_request *request, const char *name) {
    for (size_t i = 0; i < request->header_count; i++)
        if (strcasecmp(request->headers[i].name, name) == 0)
            return request->headers[i].value;
    return NULL;
}

size_t http_request_header_count(const struct http_request *request, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < request->header_count; i++)
        count += strcasecmp(request->headers[i].name, name) == 0;
    return count;
}

void http_request_header_items(const struct http_request *request, const char *name,
                               struct text_list *items) {
    for (size_t i = 0; i < request->header_count; i++) {
        if (strcasecmp(request->headers[i].name, name) != 0)
            continue;

        AUTO_FREE char *copy = text_duplicate(request->headers[i].value);
        for (char *rest = copy; rest;) {
            const char *item = text_trim(strsep(&rest, ","));
            if (*item)
                text_list_add(items, item);
        }
    }
}

static bool list_has(const char *list, const char *item) {
    size_t length = strlen(item);
    for (const char *rest = list; *rest; rest += strcspn(rest, ",")) {
        rest += strspn(rest, ", \t");
        if (strncasecmp(rest, item, length) != 0)
            continue;

        char next = rest[length + strspn(rest + length, " \t")];
        if (next == ',' || next == '\0')
            return true;
    }
    return false;
}

/* The proxy asks once for each of a stranger's headers, so this does not copy the items. */
bool http_request_header_has(const struct http_request *request, const char *name,
                             const char *item) {
    for (size_t i = 0; i < request->header_count; i++)
        if (strcasecmp(request->headers[i].name, name) == 0 &&
            list_has(request->headers[i].value, item))
            return true;
    return false;
}
