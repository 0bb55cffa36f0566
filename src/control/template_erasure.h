/* Removing all that an organisation has of templates and builds. */
#pragma once

#include "model/organisation_id.h"

struct control;

/* Outside any transaction, once the organisation can make no more requests. Cancels its builds, and
 * returns 1 while any is still ending: call it again. Then it removes its records, uploads and
 * cached steps, asks for a collection of the files that those kept, and returns 0. It may be
 * repeated. The managing organisation is ERROR_CONFLICT. */
int templates_erase(struct control *control, const struct organisation_id *organisation,
                    struct error *error);

/* Removes this host's uploads and cached steps of the organisations that are gone: those that were
 * erased elsewhere, or whose upload was still arriving. */
int templates_erase_strays(struct control *control, struct error *error);
