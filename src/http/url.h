/* Paths and query strings. A bad escape or an escaped NUL is ERROR_INVALID. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

/* Splits "/a/b" into "a" and "b", and decodes each; so an escaped slash never separates. Empty
 * segments and dots are kept as they are. */
int url_split_path(const char *path, struct text_list *ret_segments, struct error *error);

/* A query's decoded parameters, in order. Zeroed, it is empty. */
struct url_query {
    struct text_list names;
    struct text_list values;
};

#define URL_QUERY_PARAMETERS_MAX 64

/* `text` is what follows the question mark. A plus sign stands for a space. */
int url_query_parse(const char *text, struct url_query *ret_query, struct error *error);

/* The first value with that name, or NULL. */
const char *url_query_find(const struct url_query *query, const char *name);

void url_query_clear(struct url_query *query);
DEFINE_AUTO_VALUE(struct url_query, url_query_clear)
