#include "cli/mcp/holdings.h"

#include "base/memory.h"
#include "base/text.h"

static const struct {
    const char *one;
    const char *many; /* also the API's collection */
} names[] = {
    [HOLDING_SANDBOX] = {"sandbox", "sandboxes"},
    [HOLDING_SNAPSHOT] = {"snapshot", "snapshots"},
};

void holdings_clear(struct holdings *holdings) {
    free(TAKE_POINTER(holdings->items));
    holdings->count = 0;
}

/* Returns how many there are of that kind, and lists as many as a message has room for. */
static unsigned list_held(const struct holdings *holdings, enum holding_kind kind,
                          struct buffer *ret_ids) {
    *ret_ids = BUFFER_WITH_LIMIT(ERROR_MESSAGE_SIZE * 2 / 3);
    unsigned count = 0;
    for (size_t i = 0; i < holdings->count; i++)
        if (holdings->items[i].kind == kind)
            buffer_append_format(ret_ids, "%s%s", count++ > 0 ? ", " : "", holdings->items[i].id);
    if (count == 0)
        buffer_append_text(ret_ids, "none");
    return count;
}

int holdings_reserve(struct holdings *holdings, enum holding_kind kind, unsigned count,
                     struct reservation *ret_reservation, struct error *error) {
    LOCK_SCOPE(&holdings->lock);
    AUTO(buffer_clear) struct buffer ids = {0};
    unsigned taken = list_held(holdings, kind, &ids) + holdings->reserved[kind];
    if (taken + count > holdings->limits[kind])
        return error_set(error, ERROR_QUOTA,
                         "that would pass the limit of %u %s; delete some first. You have: %s%s",
                         holdings->limits[kind], names[kind].many, buffer_text(&ids),
                         ids.failed ? " and more" : "");

    holdings->reserved[kind] += count;
    *ret_reservation = (struct reservation){holdings, kind, count};
    return 0;
}

void reservation_fill(struct reservation *reservation, const char *id,
                      const struct sandbox_id *sandbox) {
    struct holding holding = {.kind = reservation->kind, .sandbox = *sandbox};
    text_copy(holding.id, sizeof holding.id, id);

    struct holdings *holdings = reservation->holdings;
    LOCK_SCOPE(&holdings->lock);
    holdings->items = memory_resize(holdings->items, holdings->count + 1, sizeof holding);
    holdings->items[holdings->count++] = holding;
    holdings->reserved[reservation->kind]--;
    reservation->count--;
}

void reservation_end(struct reservation *reservation) {
    if (reservation->count == 0)
        return;
    LOCK_SCOPE(&reservation->holdings->lock);
    reservation->holdings->reserved[reservation->kind] -= TAKE(reservation->count, 0);
}

int holdings_find(struct holdings *holdings, enum holding_kind kind, const char *id,
                  struct holding *ret_holding, struct error *error) {
    LOCK_SCOPE(&holdings->lock);
    for (size_t i = 0; i < holdings->count; i++)
        if (holdings->items[i].kind == kind && text_equal(holdings->items[i].id, id)) {
            *ret_holding = holdings->items[i];
            return 0;
        }

    AUTO(buffer_clear) struct buffer ids = {0};
    list_held(holdings, kind, &ids);
    return error_set(error, ERROR_NOT_FOUND, "you have no %s \"%.64s\". You have: %s%s",
                     names[kind].one, id, buffer_text(&ids), ids.failed ? " and more" : "");
}

/* Copies, so that the lock is not held while the server is asked. Returns how many. */
static size_t choose(struct holdings *holdings, const char *id, struct holding **ret_chosen) {
    LOCK_SCOPE(&holdings->lock);
    *ret_chosen = NEW_ARRAY(struct holding, holdings->count + 1);
    size_t count = 0;
    for (size_t i = 0; i < holdings->count; i++) {
        const struct holding *holding = &holdings->items[i];
        if (!id || text_equal(id, holding->id) || text_equal(id, holding->sandbox.text))
            (*ret_chosen)[count++] = *holding;
    }
    return count;
}

static void forget(struct holdings *holdings, const char *id) {
    LOCK_SCOPE(&holdings->lock);
    size_t kept = 0;
    for (size_t i = 0; i < holdings->count; i++)
        if (!text_equal(holdings->items[i].id, id))
            holdings->items[kept++] = holdings->items[i];
    holdings->count = kept;
}

int holdings_delete(struct holdings *holdings, struct remote *remote, const char *id,
                    struct error *error) {
    struct remote steadfast = *remote;
    steadfast.cancel_fd = -1;

    AUTO_FREE struct holding *chosen = NULL;
    size_t count = choose(holdings, id, &chosen);
    int result = 0;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = text_format("/v1/%s/%s", names[chosen[i].kind].many, chosen[i].id);
        struct error failure;
        if (remote_send(&steadfast, "DELETE", path, NULL, NULL, &failure) >= 0 ||
            failure.code == ERROR_NOT_FOUND)
            forget(holdings, chosen[i].id);
        else
            result =
                error_wrap(error_copy(error, &failure), error, "%s is left behind", chosen[i].id);
    }
    remote->given_up = steadfast.given_up;
    return result;
}
