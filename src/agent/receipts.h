/* The tool's runs that must not be repeated, as struct wire_receipt describes them. */
#pragma once

#include "base/error.h"
#include "wire/tool.h"

struct receipt;

/* Returns 1 if the work has to be done, and 0 if it has been. For the first, receipt_settle() must
 * follow; *ret_receipt is NULL if the run has no key. */
int receipt_claim(const struct wire_receipt *claim, struct receipt **ret_receipt,
                  struct error *error);

/* Accepts NULL. A run that failed is forgotten, so that it can be tried again. */
void receipt_settle(struct receipt *receipt, bool succeeded);
