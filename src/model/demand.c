#include "model/demand.h"

#include "base/macros.h"

void demand_note_hit(struct demand *demand, unsigned left, int64_t now) {
    demand->wanted = MAX(demand->wanted, 1);
    demand->spare = MIN(demand->spare, left);
    demand->used_at = now;
}

void demand_note_miss(struct demand *demand, unsigned target, unsigned most, int64_t now) {
    demand->wanted = MIN(MAX(demand->wanted, target) + 1, most);
    demand->spare = 0;
    demand->used_at = now;
}

struct deadline demand_age(struct demand *demand, int64_t now) {
    if (demand->wanted > 0 && now >= demand->period_end) {
        unsigned given_up = (MIN(demand->spare, demand->wanted) + 1) / 2;
        bool forgotten = now - demand->used_at >= DEMAND_MEMORY;
        demand->wanted = forgotten ? 0 : MAX(demand->wanted - given_up, 1);
        demand->spare = demand->wanted;
        demand->period_end = now + DEMAND_PERIOD;
    }
    return demand->wanted > 0 ? (struct deadline){demand->period_end} : DEADLINE_NEVER;
}
