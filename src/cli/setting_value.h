/* Turning a setting's text into its value. */
#pragma once

#include "cli/settings.h"

void *setting_member(struct settings *settings, const struct setting *setting);

/* `source` is the flag, the variable or the name that gave the value, for an error. */
int setting_assign(struct settings *settings, const struct setting *setting, const char *source,
                   const char *value, struct error *error);
