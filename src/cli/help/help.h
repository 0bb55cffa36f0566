/* What the program says about itself. All of it follows from the tables of verbs and settings. */
#pragma once

#include "cli/verbs.h"

#define HELP_TAGLINE "Berth gives each task a microVM of its own."

/* ---- help.c ---- */

/* The verbs of a family, or with NULL, all. */
void help_print_family(const char *family, FILE *stream);

void help_print_verb(const struct verb *verb);

/* Reports a word that is no verb of the family, which may be NULL. Returns the exit status. */
int help_refuse_verb(const char *family, const char *word);

/* The other names of a verb, with commas between; NULL if it has none. */
char *help_aliases(const struct verb *verb);

/* ---- manual.c ---- */

/* berth(1), in roff. It is the same for every user, host and day. */
void manual_print(void);
