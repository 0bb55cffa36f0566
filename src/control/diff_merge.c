#include "control/diff_merge.h"

#include "base/memory.h"
#include "base/text.h"
#include "wire/path.h"

struct stream {
    struct diff_source source;
    size_t batch; /* how many to ask for */
    bool more;
    const struct wire_difference *unread;
    size_t unread_count;
    char reached[WIRE_DIFF_PATH_MAX + 1];
};

static void stream_begin(struct stream *stream, struct diff_source source,
                         const struct diff_merge *merge) {
    /* One over the limit tells whether there is another page. */
    *stream = (struct stream){.source = source, .batch = merge->limit + 1, .more = source.ask};
    text_copy(stream->reached, sizeof stream->reached, merge->after);
}

static bool is_in_order(const struct wire_differences *reply, const char *after) {
    const char *previous = after;
    for (size_t i = 0; i < reply->differences.count; i++) {
        const char *path = reply->differences.items[i].path;
        if (!path_is_plain(path) || path_compare(previous, path) >= 0)
            return false;
        previous = path;
    }
    return path_compare(previous, reply->reached) <= 0 &&
           (!*reply->reached || path_is_plain(reply->reached));
}

static int stream_refill(struct stream *stream, struct error *error) {
    stream->batch = MIN(stream->batch, WIRE_DIFFERENCES_MAX);
    struct message request = {MESSAGE_DIFF, .diff = {stream->reached, stream->batch}};
    const struct wire_differences *reply = NULL;
    TRY(stream->source.ask(stream->source.context, &request, &reply, error));
    if (!is_in_order(reply, stream->reached))
        return error_set(error, ERROR_UNAVAILABLE,
                         "the guest listed paths that are malformed or out of order");

    stream->more = reply->more;
    stream->unread = reply->differences.items;
    stream->unread_count = reply->differences.count;
    text_copy(stream->reached, sizeof stream->reached, reply->reached);
    stream->batch *= 2;
    return 0;
}

/* The path up to which the stream has nothing unread; NULL if it has ended. */
static const char *frontier(const struct stream *stream) {
    if (stream->unread_count > 0)
        return stream->unread->path;
    return stream->more ? stream->reached : NULL;
}

/* The one to deal with next, or NULL. One that has reached a path need not be asked about it. */
static struct stream *hindmost(struct stream *a, struct stream *b) {
    if (!frontier(a))
        return frontier(b) ? b : NULL;
    int order = frontier(b) ? path_compare(frontier(a), frontier(b)) : -1;
    return order < 0 || (order == 0 && a->unread_count > 0) ? a : b;
}

static const struct wire_difference *take_if_at(struct stream *stream, const char *path) {
    if (stream->unread_count == 0 || !text_equal(stream->unread->path, path))
        return NULL;
    stream->unread_count--;
    return stream->unread++;
}

/* Either side may be NULL, and `listed` is one that is not. Fills in all but the path. */
static bool differs(const struct wire_difference *older, const struct wire_difference *newer,
                    const struct wire_difference *listed, struct difference *ret_difference) {
    struct wire_file then = older ? older->now : listed->before;
    struct wire_file now = newer ? newer->now : listed->before;
    bool truncated = (older && older->truncated) || (newer && newer->truncated);
    if (then.type == FILE_TYPE_NONE && now.type == FILE_TYPE_NONE)
        return false;
    if (older && newer && then.type == now.type && older->fingerprint == newer->fingerprint &&
        !truncated)
        return false;

    *ret_difference = (struct difference){CHANGE_CHANGED, .file = now, .truncated = truncated};
    if (then.type == FILE_TYPE_NONE)
        ret_difference->change = CHANGE_ADDED;
    if (now.type == FILE_TYPE_NONE)
        *ret_difference = (struct difference){CHANGE_REMOVED, .file = then, .truncated = truncated};
    return true;
}

static int end_early(struct diff_page *page, const char *position) {
    page->reached = text_duplicate(position);
    return 0;
}

int diff_merge(const struct diff_merge *merge, struct diff_page *ret_page, struct error *error) {
    struct stream older;
    struct stream newer;
    stream_begin(&older, merge->older, merge);
    stream_begin(&newer, merge->newer, merge);
    ret_page->items = NEW_ARRAY(struct difference, merge->limit);

    size_t requests = 0;
    for (struct stream *next; (next = hindmost(&older, &newer));) {
        if (next->unread_count == 0) {
            bool spent = requests++ == MERGE_REQUESTS_MAX || deadline_passed(merge->give_up);
            if ((spent || deadline_passed(merge->enough)) &&
                !text_equal(next->reached, merge->after))
                return end_early(ret_page, next->reached);
            if (spent)
                return error_set(error, ERROR_UNAVAILABLE,
                                 "the guest is taking too long to compare its files; try again");
            TRY(stream_refill(next, error));
            continue;
        }

        const struct wire_difference *listed = next->unread;
        struct difference difference;
        if (!differs(take_if_at(&older, listed->path), take_if_at(&newer, listed->path), listed,
                     &difference))
            continue;
        if (ret_page->count == merge->limit)
            return end_early(ret_page, ret_page->items[ret_page->count - 1].path);
        difference.path = text_duplicate(listed->path);
        ret_page->items[ret_page->count++] = difference;
    }
    return 0;
}

void diff_page_clear(struct diff_page *page) {
    for (size_t i = 0; i < page->count; i++)
        free(page->items[i].path);
    free(page->items);
    free(page->reached);
    *page = (struct diff_page){0};
}
