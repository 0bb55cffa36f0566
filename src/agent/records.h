/* The processes that the agent remembers, by id.
 *
 * Up to 1024 may be live. Those that have ended stay until there are 4096 of them or the budget for
 * records is used up; then the oldest that nobody is reading make way. */
#pragma once

#include "agent/process.h"

/* NULL if there is none. */
struct process *records_find(const char *id);

/* As FIND_PROCESS asks; NULL if there is none. */
struct process *records_match(const struct wire_find_process *wanted);

/* The process with the first id after `id`, or NULL. */
struct process *records_after(const char *id);

/* Makes room for a process with these arguments and label, or fails with ERROR_BUSY. */
int records_make_room(wire_texts arguments, const struct wire_label *label, struct error *error);

/* Takes over a live process with a new id, after records_make_room(). */
void records_add(struct process *process);

/* Call when a process has ENDED. */
void records_note_end(struct process *process);

/* Frees a process that has ENDED or failed to start. */
void records_remove(struct process *process);
