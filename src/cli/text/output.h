/* A verb's standard output, in the form that --json and --quiet choose. */
#pragma once

#include "cli/settings.h"
#include "cli/text/table.h"

/* In ASCII, so that it is as safe in a terminal as a table is. */
void output_json(const json_t *value);

/* A table, one JSON array, or the first column alone. */
void output_list(const struct settings *settings, const struct column *columns,
                 const json_t *items);

/* One of a list's items: a line for each column that has a value, or the JSON object. */
void output_item(const struct settings *settings, const struct column *columns, const json_t *item);

/* What a verb has made: the id that is at `key`, or the JSON object. */
void output_made(const struct settings *settings, const json_t *item, const char *key);

/* Part of what may be followed: rows of the table, or a line of JSON each. */
void output_series(const struct settings *settings, struct table *table, const json_t *items);

/* The same for one item, which a reader gets at once. */
int output_next(const struct settings *settings, struct table *table, const json_t *item,
                struct error *error);

/* Fails if any of the output so far could not be written. */
int output_flush(struct error *error);

/* The same for a verb that is no client: reports that, and returns the exit status. */
int output_finish(void);
