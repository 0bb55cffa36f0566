/* The store that the settings choose. */
#pragma once

#include "cli/settings.h"
#include "store/store.h"

int records_open(const struct settings *settings, struct store **ret_store, struct error *error);
