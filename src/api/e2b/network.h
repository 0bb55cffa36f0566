/* E2B's `network` and `allow_internet_access`, as a policy of Berth's.
 *
 * E2B allows the public internet unless told otherwise, and its allows beat its denies. In Berth a
 * deny beats an allow, so the denies are rewritten: one of everything becomes the policy's default,
 * and the others lose the ranges that are allowed. The platform's denies still come first. */
#pragma once

#include "api/e2b/e2b.h"
#include "api/json.h"

/* Reads a create's body, which may be NULL, and sets what is shown again in the sandbox's
 * `options`, which never get a header's value. The same body gives the same policy. That is as from
 * network_policy_normalize(), or NULL if the sandbox is to have what it would get without one. */
int e2b_network_parse_create(const struct e2b *e2b, const json_t *body, json_t *options,
                             char **ret_policy, struct error *error);
