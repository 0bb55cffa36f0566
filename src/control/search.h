/* Finding sandboxes and snapshots by what they have. The rules of control.h apply. */
#pragma once

#include "control/control.h"
#include "model/search.h"

int control_search_sandboxes(struct control *control, const struct sandbox_search *search,
                             size_t limit, struct sandbox_page *ret_page, struct error *error);

int control_search_snapshots(struct control *control, const struct snapshot_search *search,
                             size_t limit, struct snapshot_page *ret_page, struct error *error);
