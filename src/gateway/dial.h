/* The one way to an origin: judge the route, look its name up, judge each address, and connect to
 * one that passed, directly or through the operator's proxy. */
#pragma once

#include "gateway/flow.h"

/* Gives the flow its route and its origin, and puts that on record. An origin that it has already
 * is kept if it is the same. A failure is not put on record. */
int dial(struct flow *flow, const struct route *route, struct error *error);
