#include "store/scope.h"

static _Thread_local struct organisation_id current;

struct scope scope_enter(const struct organisation_id *organisation) {
    struct scope scope = {true, current};
    current = organisation ? *organisation : (struct organisation_id){{0}};
    return scope;
}

void scope_end(struct scope *scope) {
    if (TAKE(scope->entered, false))
        current = scope->outer;
}

const struct organisation_id *scope_organisation(void) {
    return *current.text ? &current : NULL;
}

struct organisation_id scope_owner(void) {
    return *current.text ? current : MANAGING_ORGANISATION;
}
