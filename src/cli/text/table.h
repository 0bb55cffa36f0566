/* The API's objects, printed for people. Whoever wrote a cell, it cannot drive the terminal, start
 * a line or reorder the text around it. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/macros.h"

#define TABLE_COLUMNS_MAX 12

/* A list of them ends with one that has no heading. */
struct column {
    const char *heading;
    const char *path;                     /* to the value in a row: "state" or "resources.vcpu" */
    char *(*format)(const json_t *value); /* NULL for cell_plain() */
    int width;                            /* the least, for a table whose rows are yet to come */
};

/* The rest starts zeroed. */
struct table {
    const struct column *columns;
    FILE *stream;
    int widths[TABLE_COLUMNS_MAX];
    bool has_headings;
};

/* Prints an array of rows, and the first time, the headings. A missing value is shown as "-". */
void table_print(struct table *table, const json_t *rows);

/* One object, a column to a line, less those that have no value. */
void table_print_fields(const struct column *columns, const json_t *object, FILE *stream);

/* What is done to every cell, in place, for text that is shown outside a table. */
void cell_make_harmless(char *text);

char *cell_plain(const json_t *value); /* a string as it is, and anything else as JSON */
char *cell_time(const json_t *value);  /* a timestamp, without its fraction */
char *cell_bytes(const json_t *value); /* 1.5 MiB */
char *cell_words(const json_t *value); /* an array of strings, quoted as for a shell */
