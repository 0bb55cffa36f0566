/* Blobs and manifests that a transfer needs, though no machine.json may name them yet. */
#pragma once

#include <jansson.h>

#include "node/internal.h"

struct pins *pins_new(void);
void pins_free(struct pins *pins);

/* Neither takes node->collecting for longer than the call. Pins of one digest add up. */
void pin_add(struct node *node, const char *digest);
void pin_remove(struct node *node, const char *digest);

/* With node->collecting: adds them as keys of `names`. A collection that began before a pin was
 * removed may not have seen what names the blob now, so it is given those too. Returns whether any
 * of them was new to `names`. */
bool pins_keep(struct pins *pins, int64_t began_at, json_t *names);
