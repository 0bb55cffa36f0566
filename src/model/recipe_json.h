/* What the files that read a recipe's JSON share. */
#pragma once

#include "model/place.h"
#include "model/recipe.h"

#define RECIPE_NAME_MAX 256
#define RECIPE_PATH_MAX 4095
#define RECIPE_ITEMS_MAX 1024 /* in one list */

/* Returns the index of the one key among `kinds` that the object has. Its other keys must be among
 * `others`, which ends with NULL. */
int recipe_read_kind(const struct place *object, const char *const *kinds, size_t count,
                     const char *const *others, struct error *error);

/* A copy of one line of text that is required. */
int recipe_read_text(const struct place *object, const char *key, size_t max, char **ret_text,
                     struct error *error);

/* Appends an array of at least `least` strings. */
int recipe_read_texts(const struct place *object, const char *key, size_t least,
                      struct text_list *list, struct error *error);

int recipe_read_digest(const struct place *place, struct digest *ret_digest, struct error *error);

/* The name or the number of one of the stages before the last that `recipe` has so far. */
int recipe_read_stage(const struct place *place, const struct recipe *recipe, size_t *ret_stage,
                      struct error *error);

/* A step of the last stage that `recipe` has so far. It needs clearing either way. */
int recipe_read_step(const struct place *object, const struct recipe *recipe,
                     struct recipe_step *step, struct error *error);
