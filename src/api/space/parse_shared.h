/* What the parse_*.c files share. */
#pragma once

#include "api/json.h"
#include "base/text_list.h"

/* Reads the member "env". */
int space_parse_environment(const json_t *body, struct text_list *environment, struct error *error);
