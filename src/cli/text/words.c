#include "cli/text/words.h"

#include "base/buffer.h"
#include "base/text.h"

#define SPECIAL " \t!\"#$&'()*;<>?[\\]^`{|}~"
#define SPECIAL_IN_QUOTES "\"$\\`"

void words_split(const char *text, const char *separators, struct text_list *ret_words) {
    AUTO_FREE char *copy = text_duplicate(text);
    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, separators);
        if (*word)
            text_list_add(ret_words, word);
    }
}

bool words_include(const char *text, const char *separators, const char *word) {
    AUTO(text_list_clear) struct text_list words = {0};
    words_split(text, separators, &words);
    return text_list_has(&words, word);
}

char words_from_shell(const char *line, struct text_list *ret_words) {
    AUTO(buffer_clear) struct buffer word = BUFFER_WITH_LIMIT(strlen(line));
    bool has_begun = false;
    char quote = 0;
    for (const char *at = line; *at; at++) {
        if (!quote && strchr(" \t\n", *at)) {
            if (TAKE(has_begun, false))
                text_list_add(ret_words, buffer_text(&word));
            buffer_clear(&word);
            continue;
        }

        has_begun = true;
        if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? 0 : *at);
        } else if (*at == '\\' && (!quote || (quote == '"' && strchr(SPECIAL_IN_QUOTES, at[1])))) {
            if (at[1])
                buffer_append(&word, ++at, 1);
        } else {
            buffer_append(&word, at, 1);
        }
    }
    text_list_add(ret_words, buffer_text(&word));
    return quote;
}

char *words_escape(const char *text, char quote) {
    AUTO(buffer_clear) struct buffer typed = BUFFER_WITH_LIMIT(4 * strlen(text));
    for (; *text; text++) {
        /* Neither can be escaped inside its quotes. */
        if ((quote == '\'' && *text == '\'') || (quote == '"' && *text == '!'))
            buffer_append_format(&typed, "%c\\%c%c", quote, *text, quote);
        else if (quote != '\'' && strchr(quote ? SPECIAL_IN_QUOTES : SPECIAL, *text))
            buffer_append_format(&typed, "\\%c", *text);
        else
            buffer_append(&typed, text, 1);
    }
    return text_duplicate(buffer_text(&typed));
}
