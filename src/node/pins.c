#include "node/pins.h"

#include "base/memory.h"

/* A collection's caller finds out what is wanted a little before the collection begins. */
#define LINGER MINUTE

/* Another collection, which began earlier, may still need to hear of a pin. */
#define COLLECTION_TIME_MAX DAY

/* Objects, by digest. */
struct pins {
    json_t *counts;
    json_t *removed_at;
};

struct pins *pins_new(void) {
    struct pins *pins = NEW(struct pins);
    *pins = (struct pins){json_object(), json_object()};
    return pins;
}

void pins_free(struct pins *pins) {
    if (!pins)
        return;
    json_decref(pins->counts);
    json_decref(pins->removed_at);
    free(pins);
}

static void count(struct pins *pins, const char *digest, int change) {
    json_int_t now = json_integer_value(json_object_get(pins->counts, digest)) + change;
    if (now > 0)
        json_object_set_new(pins->counts, digest, json_integer(now));
    else
        json_object_del(pins->counts, digest);
}

void pin_add(struct node *node, const char *digest) {
    LOCK_SCOPE(&node->collecting);
    count(node->pins, digest, 1);
}

void pin_remove(struct node *node, const char *digest) {
    LOCK_SCOPE(&node->collecting);
    count(node->pins, digest, -1);
    json_object_set_new(node->pins->removed_at, digest, json_integer(clock_monotonic()));
}

bool pins_keep(struct pins *pins, int64_t began_at, json_t *names) {
    size_t named = json_object_size(names);
    const char *digest = NULL;
    json_t *at = NULL;
    void *next = NULL;
    json_object_foreach_safe(pins->removed_at, next, digest, at) {
        if (json_integer_value(at) >= began_at - LINGER)
            json_object_set_new(names, digest, json_true());
        else if (json_integer_value(at) < began_at - COLLECTION_TIME_MAX)
            json_object_del(pins->removed_at, digest);
    }
    json_object_update(names, pins->counts);
    return json_object_size(names) > named;
}
