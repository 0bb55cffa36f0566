#include "model/lifetime.h"

void lifetime_run(struct lifetime *lifetime, int64_t duration, int64_t now) {
    lifetime->ends_at = lifetime->action == IDLE_NOTHING ? 0 : now + duration;
    lifetime->rests_since = 0;
}

void lifetime_renew(struct lifetime *lifetime, int64_t now) {
    lifetime_run(lifetime, MAX(lifetime->duration, LIFETIME_RENEWAL_MIN), now);
}

void lifetime_rest(struct lifetime *lifetime, int64_t now) {
    lifetime->ends_at = 0;
    lifetime->rests_since = lifetime->rests_since ?: now;
}

int64_t lifetime_retained_until(const struct lifetime *lifetime) {
    if (lifetime->rests_since == 0 || lifetime->retention == 0)
        return IDLE_NEVER;
    return lifetime->rests_since + lifetime->retention;
}

int64_t lifetime_next_deadline(const struct lifetime *lifetime) {
    return lifetime->ends_at ?: lifetime_retained_until(lifetime);
}

enum idle_action lifetime_due_action(const struct lifetime *lifetime, int64_t now) {
    if (lifetime_next_deadline(lifetime) > now)
        return IDLE_NOTHING;
    return lifetime->ends_at ? lifetime->action : IDLE_DELETE;
}
