#include "api/front.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

static void front_free(struct front *front) {
    space_free(front->space);
    site_clear(&front->site);
    free(front->description);
    free(front);
}
DEFINE_AUTO_POINTER(struct front, front_free)

/* Takes the front over, unless it fails. */
static int add(struct fronts *fronts, struct front *front, struct error *error) {
    TRY(space_new(fronts->control, &front->site, &front->space, error));
    front->e2b = (struct e2b){
        .control = fronts->control,
        .site = &front->site,
        .network_closed = fronts->e2b_closed_network,
    };
    front->next = fronts->all;
    fronts->all = front;
    fronts->count++;
    return 0;
}

int fronts_add_own(struct fronts *fronts, const char *public_url, const char *port_domain,
                   struct front **ret_front, struct error *error) {
    LOCK_SCOPE(&fronts->lock);
    AUTO(front_free) struct front *front = NEW(struct front);
    TRY(site_init(&front->site, public_url, port_domain, error));
    TRY(add(fronts, front, error));
    *ret_front = TAKE_POINTER(front);
    return 0;
}

int fronts_find(struct fronts *fronts, const char *description, struct front **ret_front,
                struct error *error) {
    LOCK_SCOPE(&fronts->lock);
    for (struct front *each = fronts->all; each; each = each->next) {
        if (each->description && text_equal(each->description, description)) {
            *ret_front = each;
            return 0;
        }
    }
    if (fronts->count > FRONTS_MAX)
        return error_set(error, ERROR_UNAVAILABLE,
                         "this worker has seen replicas with %d different ports, public URLs or "
                         "domains; give all replicas the same, and restart it",
                         FRONTS_MAX);

    AUTO(front_free) struct front *front = NEW(struct front);
    front->description = text_duplicate(description);
    TRY(site_init_described(&front->site, description, error));
    TRY(add(fronts, front, error));
    *ret_front = TAKE_POINTER(front);
    return 0;
}

void fronts_clear(struct fronts *fronts) {
    while (fronts->all)
        front_free(TAKE(fronts->all, fronts->all->next));
}

void front_serve(struct front *front, enum plane plane, struct http_exchange *exchange) {
    if (!(plane == PLANE_DATA ? e2b_serve_data_plane : e2b_serve_management)(&front->e2b, exchange))
        space_serve(front->space, plane, exchange);
}
