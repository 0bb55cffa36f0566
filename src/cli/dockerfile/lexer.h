/* Splits a Dockerfile into instructions: directives, comments, continued lines, flags and
 * here-documents end here. What an instruction means is for translation.h. */
#pragma once

#include "base/error.h"
#include "base/text_list.h"

#define DOCUMENTS_MAX 16 /* in one instruction */

struct here_document {
    char *name;
    char *body;  /* whole lines; for <<-NAME, without their leading tabs */
    bool is_raw; /* its name was quoted, so its variables are not to be expanded */
};

/* Zeroed, it is empty. Its texts are UTF-8. */
struct instruction {
    unsigned line;          /* where it begins, from 1 */
    char *keyword;          /* in capitals */
    struct text_list flags; /* each "--NAME" or "--NAME=WORD" */
    char *arguments;        /* the rest, trimmed */

    /* Those split at blanks, with quotes and escapes left in; or the strings of a JSON array. */
    struct text_list words;
    bool is_array;

    struct here_document documents[DOCUMENTS_MAX];
    size_t document_count;
};

void instruction_clear(struct instruction *instruction);
DEFINE_AUTO_VALUE(struct instruction, instruction_clear)

struct lexer {
    const char *rest; /* of text from user_text_read() */
    unsigned line;    /* how many have been read */
    char escape;
};

/* Reads the directives at the top. On failure, `line` is the one at fault. */
int lexer_begin(const char *text, struct lexer *ret_lexer, struct error *error);

/* Returns 0 at the end, and otherwise 1. `ret_instruction` starts zeroed and needs clearing either
 * way; on failure it has its line. */
int lexer_next(struct lexer *lexer, struct instruction *ret_instruction, struct error *error);

/* Whether one of an instruction's words opens a here-document. */
bool word_opens_document(const char *word);
