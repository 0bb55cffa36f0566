#include "http/url.h"

#include "base/text.h"

static int hex_digit_value(char digit) {
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    if (digit >= 'a' && digit <= 'f')
        return digit - 'a' + 10;
    if (digit >= 'A' && digit <= 'F')
        return digit - 'A' + 10;
    return -1;
}

/* Decodes `text` in place and adds it to `list`. */
static int add_decoded(struct text_list *list, char *text, struct error *error) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from != '%') {
            *to++ = *from;
            continue;
        }

        int high = hex_digit_value(from[1]);
        int low = high < 0 ? -1 : hex_digit_value(from[2]);
        if (low < 0)
            return error_set(error, ERROR_INVALID, "the URL has a %% without two hex digits");
        if (high == 0 && low == 0)
            return error_set(error, ERROR_INVALID, "the URL has an escaped NUL");
        *to++ = (char)(high * 16 + low);
        from += 2;
    }
    *to = '\0';

    text_list_add(list, text);
    return 0;
}

int url_split_path(const char *path, struct text_list *ret_segments, struct error *error) {
    AUTO(text_list_clear) struct text_list segments = {0};
    AUTO_FREE char *copy = text_duplicate(text_after(path, "/") ?: path);

    for (char *rest = copy; rest;)
        TRY(add_decoded(&segments, strsep(&rest, "/"), error));

    *ret_segments = TAKE_STRUCT(segments);
    return 0;
}

int url_query_parse(const char *text, struct url_query *ret_query, struct error *error) {
    AUTO(url_query_clear) struct url_query query = {0};
    AUTO_FREE char *copy = text_duplicate(text);

    for (char *plus = strchr(copy, '+'); plus; plus = strchr(plus, '+'))
        *plus = ' ';

    for (char *rest = copy; rest;) {
        char *name = strsep(&rest, "&");
        if (!*name)
            continue;
        if (query.names.count == URL_QUERY_PARAMETERS_MAX)
            return error_set(error, ERROR_INVALID, "the query has more than %d parameters",
                             URL_QUERY_PARAMETERS_MAX);

        char *value = strchrnul(name, '=');
        if (*value)
            *value++ = '\0';
        TRY(add_decoded(&query.values, value, error));
        TRY(add_decoded(&query.names, name, error));
    }

    *ret_query = TAKE_STRUCT(query);
    return 0;
}

const char *url_query_find(const struct url_query *query, const char *name) {
    for (size_t i = 0; i < query->names.count; i++)
        if (text_equal(query->names.items[i], name))
            return query->values.items[i];
    return NULL;
}

void url_query_clear(struct url_query *query) {
    text_list_clear(&query->names);
    text_list_clear(&query->values);
}
