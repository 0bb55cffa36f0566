/* Processes for clients that know them by pid or by tag. The guest keeps both, so they hold in a
 * fork too. `call` is as for control_get_process(). An agent that is too old is ERROR_PRECONDITION.
 */
#pragma once

#include "control/control.h"

int process_tag_check(const char *tag, struct error *error);

/* By `tag` if `pid` is 0. A process that runs comes before one that has ended. The answer is
 * `details`. */
int control_find_process(struct control *control, const struct sandbox_id *id, uint32_t pid,
                         const char *tag, struct call *call, struct error *error);

/* Those that run, from after the process id `after`, which may be "". The answer is `details_page`.
 */
int control_list_process_details(struct control *control, const struct sandbox_id *id,
                                 const char *after, struct call *call, struct error *error);

/* The "NAME=value" that the template and the sandbox give every command. Counts as access. */
int control_get_variables(struct control *control, const struct sandbox_id *id,
                          struct text_list *ret_variables, struct error *error);
