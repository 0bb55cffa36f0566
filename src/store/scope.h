/* For whom a thread uses the store.
 *
 * Within a scope, the records of other organisations do not exist: getters fail with
 * ERROR_NOT_FOUND, lists leave them out, and what is added belongs to the scope's organisation. The
 * API enters one as soon as it knows the caller, so no handler has a check to forget. Outside any,
 * a thread is Berth's own and sees everything. Scopes nest. */
#pragma once

#include "model/organisation_id.h"

/* Zeroed, it has not been entered. */
struct scope {
    bool entered;
    struct organisation_id outer;
};

/* NULL leaves all scopes, until this one ends. */
struct scope scope_enter(const struct organisation_id *organisation);
void scope_end(struct scope *scope);
DEFINE_AUTO_VALUE(struct scope, scope_end)

/* This thread's organisation, or NULL. */
const struct organisation_id *scope_organisation(void);

/* The same, but outside any scope it is the managing one. */
struct organisation_id scope_owner(void);
