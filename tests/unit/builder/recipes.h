#pragma once

#include "model/recipe.h"
#include "runtime/checks.h"

#define SCRATCH "'origin': {'from_scratch': {}}"
#define SOME_DIGEST "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* `members` are those of a recipe, with apostrophes for quotation marks. */
static inline int recipe_of(const char *members, struct recipe *ret_recipe, struct error *error) {
    AUTO_FREE char *whole = text_format("{%s}", members);
    AUTO_FREE char *text = with_double_quotes(whole);
    json_auto_t *object = json_loads(text, JSON_ALLOW_NUL, NULL);
    assert_non_null(object);
    return recipe_from_json(object, "recipe", ret_recipe, error);
}
