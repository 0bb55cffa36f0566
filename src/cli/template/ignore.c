#include "cli/template/ignore.h"

#include <limits.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/user_text.h"
#include "cli/template/context.h"

#define EXPRESSION_SIZE_MAX (16 * PATH_MAX)

/* Expressions work on bytes, and this is one character of UTF-8. */
#define ONE_CHARACTER "[^/\x80-\xbf][\x80-\xbf]*"

static void append_literal(struct buffer *expression, char character) {
    if (strchr(".[]()*+?{}|^$\\", character))
        buffer_append_text(expression, "\\");
    buffer_append(expression, &character, 1);
}

/* False if a bracket is not closed, or an escape has nothing after it. */
static bool translate(const char *pattern, struct buffer *expression) {
    buffer_append_text(expression, "^");
    for (const char *at = pattern; *at; at++) {
        if (text_after(at, "**")) {
            at += strspn(at, "*") - 1;
            buffer_append_text(expression, at[1] == '/' ? "(.*/)?" : ".*");
            at += at[1] == '/';
        } else if (*at == '*' || *at == '?') {
            buffer_append_text(expression, *at == '*' ? "[^/]*" : ONE_CHARACTER);
        } else if (*at == '[') {
            size_t length = strcspn(at, "]");
            if (!at[length])
                return false;
            buffer_append(expression, at, length + 1);
            at += length;
        } else {
            at += *at == '\\';
            if (!*at)
                return false;
            append_literal(expression, *at);
        }
    }
    buffer_append_text(expression, "(/|$)");
    return !expression->failed;
}

static int add_rule(struct ignore *ignore, char *line, struct error *error) {
    bool is_exception = line[0] == '!';
    if (is_exception && !*(line = user_text_trim(line + 1)))
        return error_set(error, ERROR_INVALID, "a pattern must follow the \"!\"");

    /* The context itself, and what is outside it, cannot be left out. */
    AUTO_FREE char *pattern = context_clean_path(line);
    if (!pattern || !*pattern)
        return 0;

    AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(EXPRESSION_SIZE_MAX);
    AUTO_FREE regex_t *expression = NEW(regex_t);
    if (!translate(pattern, &text) ||
        regcomp(expression, buffer_text(&text), REG_EXTENDED | REG_NOSUB) != 0)
        return error_set(error, ERROR_INVALID,
                         "\"%s\" is not a pattern; check its brackets and backslashes", line);

    ignore->rules = memory_resize(ignore->rules, ignore->count + 1, sizeof *ignore->rules);
    ignore->rules[ignore->count++] = (struct ignore_rule){
        .expression = TAKE_POINTER(expression),
        .start = text_from_bytes(pattern, strcspn(pattern, CONTEXT_WILDCARDS "\\")),
        .is_exception = is_exception,
    };
    return 0;
}

int ignore_parse(const char *text, struct ignore *ret_ignore, struct error *error) {
    AUTO_FREE char *copy = text_duplicate(text);
    char *rest = copy;
    for (unsigned number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        if (line[0] != '#')
            TRY(error_wrap(add_rule(ret_ignore, user_text_trim(line), error), error, "line %u",
                           number));
    }
    return 0;
}

bool ignore_excludes(const struct ignore *ignore, const char *path) {
    for (size_t i = ignore->count; *path && i-- > 0;)
        if (regexec(ignore->rules[i].expression, path, 0, NULL, 0) == 0)
            return !ignore->rules[i].is_exception;
    return false;
}

bool ignore_may_spare(const struct ignore *ignore, const char *folder) {
    AUTO_FREE char *inside = text_format("%s/", folder);
    for (size_t i = 0; i < ignore->count; i++) {
        const struct ignore_rule *rule = &ignore->rules[i];
        if (rule->is_exception &&
            (text_after(inside, rule->start) || text_after(rule->start, inside)))
            return true;
    }
    return false;
}

void ignore_clear(struct ignore *ignore) {
    for (size_t i = 0; i < ignore->count; i++) {
        regfree(ignore->rules[i].expression);
        free(ignore->rules[i].expression);
        free(ignore->rules[i].start);
    }
    free(ignore->rules);
    *ignore = (struct ignore){0};
}
