/* E2B's `rules`, as credential rules. A header's value is cut into secrets' placeholders and the
 * text between them. That text may be a secret as well, so it is stored as literals. */
#pragma once

#include "model/credential_rule.h"
#include "model/place.h"

struct control;

/* `ret_shown` is the same object with the literals hidden. Both results need releasing whether or
 * not this succeeds. No error quotes a value. */
int e2b_header_rules_parse(struct control *control, const struct place *object,
                           struct credential_rules *ret_rules, json_t **ret_shown,
                           struct error *error);
