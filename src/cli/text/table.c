#include "cli/text/table.h"

#include <locale.h>
#include <wchar.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

#define GAP 2
#define WORDS_SIZE_MAX MIB
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

char *cell_plain(const json_t *value) {
    if (json_is_string(value))
        return text_duplicate(json_string_value(value));
    return json_dumps(value, JSON_ENCODE_ANY);
}

char *cell_time(const json_t *value) {
    const char *text = json_string_value(value) ?: "";
    const char *point = strchr(text, '.');
    if (!point)
        return cell_plain(value);
    return text_format("%.*s%s", (int)(point - text), text, point + strspn(point, ".0123456789"));
}

char *cell_bytes(const json_t *value) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = json_number_value(value);
    size_t unit = 0;
    for (; size >= KIB && unit + 1 < ARRAY_SIZE(units); unit++)
        size /= KIB;
    return text_format("%.*f %s", unit > 0 ? 1 : 0, size, units[unit]);
}

char *cell_words(const json_t *value) {
    AUTO(buffer_clear) struct buffer line = BUFFER_WITH_LIMIT(WORDS_SIZE_MAX);
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *word = json_string_value(json_array_get(value, i)) ?: "";
        const char *quote = *word && word[strspn(word, SHELL_SAFE)] == '\0' ? "" : "'";

        buffer_append_format(&line, "%s%s", i > 0 ? " " : "", quote);
        for (; *word; word++)
            if (*word == '\'')
                buffer_append_text(&line, "'\\''");
            else
                buffer_append(&line, word, 1);
        buffer_append_text(&line, quote);
    }
    return text_duplicate(buffer_text(&line));
}

/* These break a line, or turn the direction of what follows: U+061C, U+200E and U+200F, U+2028 to
 * U+202E, and U+2066 to U+2069. Returns the size of the one at `at`, or 0. */
static size_t reordering_at(const uint8_t *at) {
    if (at[0] == 0xd8 && at[1] == 0x9c)
        return 2;
    if (at[0] == 0xe2 && at[1] == 0x80)
        return at[2] == 0x8e || at[2] == 0x8f || (at[2] >= 0xa8 && at[2] <= 0xae) ? 3 : 0;
    return at[0] == 0xe2 && at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9 ? 3 : 0;
}

void cell_make_harmless(char *text) {
    text_make_printable(text);
    for (uint8_t *at = (uint8_t *)text; *at; at++)
        memset(at, '?', reordering_at(at));
}

/* NULL if the row has no such value. */
static char *cell_of(const struct column *column, const json_t *row) {
    AUTO_FREE char *path = text_duplicate(column->path);
    const json_t *value = row;
    for (char *rest = path; rest;)
        value = json_object_get(value, strsep(&rest, "."));
    if (!value || json_is_null(value) || (json_is_object(value) && json_object_size(value) == 0))
        return NULL;

    AUTO_FREE char *cell = (column->format ?: cell_plain)(value);
    if (!cell || *cell == '\0')
        return NULL;
    cell_make_harmless(cell);
    return TAKE_POINTER(cell);
}

/* In a terminal's cells. The text is UTF-8, whatever the user's locale is. */
static int width_of(const char *text) {
    static locale_t utf8;
    utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

    size_t length = strlen(text);
    AUTO_FREE wchar_t *wide = NEW_ARRAY(wchar_t, length + 1);
    locale_t previous = uselocale(utf8);
    size_t count = mbstowcs(wide, text, length);
    int width = count <= length ? 0 : (int)length;

    /* One that is newer than the C library, such as an emoji, must not upset the rest. */
    for (size_t i = 0; count <= length && i < count; i++)
        width += wcwidth(wide[i]) < 0 ? 1 + (wide[i] > 0xffff) : wcwidth(wide[i]);
    uselocale(previous);
    return width;
}

/* With no row, it is the heading. */
static char *text_of(const struct column *column, const json_t *row) {
    return row ? cell_of(column, row) ?: text_duplicate("-") : text_duplicate(column->heading);
}

static void measure(struct table *table, const json_t *row) {
    for (size_t i = 0; table->columns[i].heading; i++) {
        AUTO_FREE char *text = text_of(&table->columns[i], row);
        int width = width_of(text);
        table->widths[i] = MAX(table->widths[i], MAX(table->columns[i].width, width));
    }
}

static void print_row(const struct table *table, const json_t *row) {
    for (size_t i = 0; table->columns[i].heading; i++) {
        AUTO_FREE char *text = text_of(&table->columns[i], row);
        int padding = table->columns[i + 1].heading ? table->widths[i] - width_of(text) + GAP : 0;
        fprintf(table->stream, "%s%*s", text, padding, "");
    }
    fputc('\n', table->stream);
}

void table_print(struct table *table, const json_t *rows) {
    measure(table, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        measure(table, json_array_get(rows, i));

    if (!TAKE(table->has_headings, true))
        print_row(table, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(table, json_array_get(rows, i));
}

void table_print_fields(const struct column *columns, const json_t *object, FILE *stream) {
    size_t width = 0;
    for (const struct column *column = columns; column->heading; column++)
        width = MAX(width, strlen(column->heading));

    for (const struct column *column = columns; column->heading; column++) {
        AUTO_FREE char *cell = cell_of(column, object);
        if (cell)
            fprintf(stream, "%-*s%s\n", (int)width + GAP, column->heading, cell);
    }
}
