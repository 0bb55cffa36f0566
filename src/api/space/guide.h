/* llms.txt: a short guide to the API, for a model that is to use it. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* The list of routes comes from the OpenAPI document, so that it cannot fall behind. */
void guide_write(struct buffer *guide, const json_t *document);
