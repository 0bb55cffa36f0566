/* Writing store/scope.h in SQL, for the files of store/. */
#pragma once

#include "store/database.h"
#include "store/scope.h"

/* The scope's organisation, or "" outside any: for the `parameter` of the macros below. */
static inline struct value scope_value(void) {
    const struct organisation_id *organisation = scope_organisation();
    return text_value(organisation ? organisation->text : "");
}

/* Whose a new record is, and whose names are meant. Outside any scope, the managing one. */
static inline struct value owner_value(void) {
    const struct organisation_id *organisation = scope_organisation();
    return text_value(organisation ? organisation->text : MANAGING_ORGANISATION_TEXT);
}

/* Whose a new record about a sandbox is. `owner` is the parameter for owner_value(). */
#define OWNER_OF_SANDBOX(sandbox, owner) \
    "coalesce((SELECT organisation FROM sandboxes WHERE id = " sandbox "), " owner ")"

/* Conditions for rows that something else finds: by their own column, or by their sandbox's. */
#define IS_IN_SCOPE(parameter) parameter " IN ('', organisation)"
#define SANDBOX_IS_IN_SCOPE(sandbox, parameter)                                            \
    "(" parameter " = '' OR EXISTS (SELECT 1 FROM sandboxes WHERE sandboxes.id = " sandbox \
    " AND sandboxes.organisation = " parameter "))"

/* A whole query, in which an index can find the scope's rows. `head` ends with WHERE or AND. */
#define QUERY_IN_SCOPE(head, parameter, tail)                          \
    (scope_organisation() ? head " organisation = " parameter " " tail \
                          : head " " parameter " = '' " tail)
