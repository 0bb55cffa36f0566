#include "cli/dockerfile/lexer.h"

#include <ctype.h>

#include "base/json.h"
#include "base/text.h"
#include "base/user_text.h"

#define BLANKS " \t\v\f\r"

static const char *const directives[] = {"escape", "syntax", "check"};

void instruction_clear(struct instruction *instruction) {
    free(instruction->keyword);
    free(instruction->arguments);
    text_list_clear(&instruction->flags);
    text_list_clear(&instruction->words);
    for (size_t i = 0; i < instruction->document_count; i++) {
        free(instruction->documents[i].name);
        free(instruction->documents[i].body);
    }
    *instruction = (struct instruction){0};
}

/* NULL at the end. */
static char *take_line(struct lexer *lexer) {
    if (*lexer->rest == '\0')
        return NULL;

    size_t length = strcspn(lexer->rest, "\n");
    char *line = text_from_bytes(lexer->rest, length);
    lexer->rest += length + (lexer->rest[length] == '\n');
    lexer->line++;
    return line;
}

/* The value, if the line is "# NAME = VALUE" and NAME is a directive's. */
static const char *read_directive(char *line, const char **ret_name) {
    char *value = text_trim(line);
    char *name = strsep(&value, "=");
    if (name[0] != '#' || !value)
        return NULL;

    name = text_trim(name + 1);
    for (size_t i = 0; i < ARRAY_SIZE(directives); i++)
        if (strcasecmp(name, directives[i]) == 0) {
            *ret_name = directives[i];
            return text_trim(value);
        }
    return NULL;
}

int lexer_begin(const char *text, struct lexer *ret_lexer, struct error *error) {
    *ret_lexer = (struct lexer){.rest = text, .escape = '\\'};
    for (;;) {
        struct lexer ahead = *ret_lexer;
        AUTO_FREE char *line = take_line(&ahead);
        const char *name = NULL;
        const char *value = line ? read_directive(line, &name) : NULL;
        if (!value)
            return 0;

        *ret_lexer = ahead;
        if (!text_equal(name, "escape"))
            continue;
        if (!text_equal(value, "\\") && !text_equal(value, "`"))
            return error_set(error, ERROR_INVALID, "the escape must be \\ or `, not \"%s\"", value);
        ret_lexer->escape = value[0];
    }
}

/* Cuts the escape off a line that continues. One that is itself escaped continues nothing. */
static bool cut_continuation(char *line, char escape) {
    size_t length = strlen(line);
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    if (length == 0 || line[length - 1] != escape || (length > 1 && line[length - 2] == escape))
        return false;
    line[length - 1] = '\0';
    return true;
}

/* Joins the lines of one instruction, and returns the number of the first; 0 at the end. */
static unsigned join_lines(struct lexer *lexer, struct buffer *joined) {
    for (unsigned first = 0;;) {
        AUTO_FREE char *line = take_line(lexer);
        if (!line)
            return first;
        char opening = line[strspn(line, BLANKS)];
        if (opening == '\0' || opening == '#')
            continue;

        first = first ?: lexer->line;
        bool continues = cut_continuation(line, lexer->escape);
        buffer_append_text(joined, line);
        if (!continues)
            return first;
    }
}

/* Takes a word, and the blanks after it. A quote that is not closed reaches to the end. */
static char *take_word(const char **text, char escape) {
    const char *start = *text;
    const char *at = start;
    for (char quote = '\0'; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == escape && quote != '\'' && at[1])
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && strchr("\"'", *at))
            quote = *at;
    }
    *text = at + strspn(at, BLANKS);
    return text_from_bytes(start, (size_t)(at - start));
}

/* Whatever is not a JSON array is for the shell, as "[ -f x ] && y" is. */
static int split_arguments(struct instruction *instruction, char escape, struct error *error) {
    static const char *const keywords[] = {"RUN", "COPY", "ADD", "SHELL"};
    json_auto_t *array = json_loads(instruction->arguments, 0, NULL);
    instruction->is_array =
        json_is_array(array) &&
        text_index(instruction->keyword, keywords, ARRAY_SIZE(keywords)) < ARRAY_SIZE(keywords);
    if (instruction->is_array && !json_to_text_list(array, &instruction->words))
        return error_set(error, ERROR_INVALID, "the array must hold only strings");

    for (const char *rest = instruction->arguments; *rest && !instruction->is_array;) {
        AUTO_FREE char *word = take_word(&rest, escape);
        text_list_add(&instruction->words, word);
    }
    return 0;
}

/* What follows "<<" or "3<<"; NULL if the word is no such redirection. */
static const char *after_redirection(const char *word) {
    const char *rest = text_after(word + strspn(word, "0123456789"), "<<");
    return rest && *rest != '<' && *rest != '=' ? rest : NULL;
}

bool word_opens_document(const char *word) {
    const char *rest = after_redirection(word);
    return rest && rest[*rest == '-'];
}

/* As a shell reads it: up to an operator, and without its quotes. */
static void name_document(struct here_document *document, const char *word) {
    document->name = text_from_bytes(word, strcspn(word, "<>|&;()"));
    char *kept = document->name;
    for (const char *at = document->name; *at; at++)
        if (strchr("\"'\\", *at))
            document->is_raw = true;
        else
            *kept++ = *at;
    *kept = '\0';
}

static int read_document(struct lexer *lexer, bool drops_tabs, struct here_document *document,
                         struct error *error) {
    AUTO(buffer_clear) struct buffer body = BUFFER_WITH_LIMIT(2 * USER_TEXT_SIZE_MAX);
    for (;;) {
        AUTO_FREE char *whole = take_line(lexer);
        if (!whole)
            return error_set(error, ERROR_INVALID,
                             "the here-document does not end: no line is exactly \"%s\"",
                             document->name);

        /* Blanks that an editor left after the name do not make it another. */
        const char *line = whole + (drops_tabs ? strspn(whole, "\t") : 0);
        const char *rest = text_after(line, document->name);
        if (rest && rest[strspn(rest, BLANKS)] == '\0')
            break;
        buffer_append_format(&body, "%s\n", line);
    }

    document->body = text_duplicate(buffer_text(&body));
    if (!utf8_is_valid(buffer_text(&body), body.length))
        return error_set(error, ERROR_INVALID, "the here-document is not UTF-8; save it as that");
    return 0;
}

static int read_documents(struct lexer *lexer, struct instruction *instruction,
                          struct error *error) {
    bool is_run = text_equal(instruction->keyword, "RUN");
    if (instruction->is_array || !(is_run || text_equal(instruction->keyword, "COPY") ||
                                   text_equal(instruction->keyword, "ADD")))
        return 0;

    /* In $((1 << n)) it is a shift, and after # it is part of the shell's comment. */
    bool is_arithmetic = false;
    for (char **word = instruction->words.items; word && *word && !(is_run && **word == '#');
         word++) {
        const char *rest = is_arithmetic ? NULL : after_redirection(*word);
        is_arithmetic = (is_arithmetic || strstr(*word, "((")) && !strstr(*word, "))");
        if (!rest)
            continue;

        bool drops_tabs = *rest == '-';
        rest += drops_tabs;
        if (!*rest && (!is_run || !word[1]))
            return error_set(error, ERROR_INVALID, "a name must follow <<, as in <<EOF");
        if (instruction->document_count == DOCUMENTS_MAX)
            return error_set(error, ERROR_INVALID, "it has over %d here-documents", DOCUMENTS_MAX);

        struct here_document *document = &instruction->documents[instruction->document_count++];
        name_document(document, *rest ? rest : word[1]);
        TRY(read_document(lexer, drops_tabs, document, error));
    }
    return 0;
}

int lexer_next(struct lexer *lexer, struct instruction *ret_instruction, struct error *error) {
    AUTO(buffer_clear) struct buffer joined = BUFFER_WITH_LIMIT(2 * USER_TEXT_SIZE_MAX);
    ret_instruction->line = join_lines(lexer, &joined);
    AUTO_FREE char *text = text_duplicate(buffer_text(&joined));
    const char *rest = text_trim(text);
    if (*rest == '\0')
        return *lexer->rest ? error_set(error, ERROR_INVALID, "the instruction is empty") : 0;
    if (!utf8_is_valid(rest, strlen(rest)))
        return error_set(error, ERROR_INVALID, "it is not UTF-8; save the file as that");

    ret_instruction->keyword = take_word(&rest, '\0');
    for (char *at = ret_instruction->keyword; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    while (text_after(rest, "--")) {
        AUTO_FREE char *flag = take_word(&rest, lexer->escape);
        if (text_equal(flag, "--"))
            break;
        text_list_add(&ret_instruction->flags, flag);
    }

    ret_instruction->arguments = text_duplicate(rest);
    TRY(split_arguments(ret_instruction, lexer->escape, error));
    TRY(read_documents(lexer, ret_instruction, error));
    return 1;
}
