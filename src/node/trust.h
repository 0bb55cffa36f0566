/* Telling a guest that has just booted whom to trust. Its snapshots then have that too. */
#pragma once

#include "secret/authority.h"

int guest_trust(const char *vm, const struct authority *authority, struct error *error);
