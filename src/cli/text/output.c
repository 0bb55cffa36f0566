#include "cli/text/output.h"

#include <ctype.h>

#include "base/log.h"
#include "base/text.h"

static void print_json(const json_t *value, size_t layout) {
    json_dumpf(value, stdout, JSON_ENSURE_ASCII | layout);
    putchar('\n');
}

void output_json(const json_t *value) {
    print_json(value, JSON_INDENT(2));
}

void output_list(const struct settings *settings, const struct column *columns,
                 const json_t *items) {
    const struct column first[] = {columns[0], {0}};
    struct table table = {
        .columns = settings->quiet ? first : columns,
        .stream = stdout,
        .has_headings = settings->quiet,
    };
    if (settings->json)
        output_json(items);
    else
        table_print(&table, items);
}

void output_item(const struct settings *settings, const struct column *columns,
                 const json_t *item) {
    if (settings->json) {
        output_json(item);
        return;
    }

    struct column fields[TABLE_COLUMNS_MAX + 1] = {{0}};
    AUTO(text_list_clear) struct text_list headings = {0};
    for (size_t i = 0; columns[i].heading; i++) {
        text_list_add(&headings, columns[i].heading);
        for (char *at = headings.items[i]; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        fields[i] = columns[i];
        fields[i].heading = headings.items[i];
    }
    table_print_fields(fields, item, stdout);
}

void output_made(const struct settings *settings, const json_t *item, const char *key) {
    AUTO_FREE char *text = text_duplicate(json_string_value(json_object_get(item, key)) ?: "");
    cell_make_harmless(text);
    if (settings->json)
        output_json(item);
    else
        puts(text);
}

void output_series(const struct settings *settings, struct table *table, const json_t *items) {
    if (!settings->json)
        table_print(table, items);
    for (size_t i = 0; settings->json && i < json_array_size(items); i++)
        print_json(json_array_get(items, i), JSON_COMPACT);
}

int output_next(const struct settings *settings, struct table *table, const json_t *item,
                struct error *error) {
    json_auto_t *items = json_pack("[O]", item);
    output_series(settings, table, items);
    return output_flush(error);
}

int output_flush(struct error *error) {
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_system(error, "cannot write the output");
    return 0;
}

int output_finish(void) {
    struct error error;
    if (output_flush(&error) >= 0)
        return EXIT_SUCCESS;
    log_error("%s", error.message);
    return EXIT_FAILURE;
}
