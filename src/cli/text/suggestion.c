#include "cli/text/suggestion.h"

#include <ctype.h>

#include "base/text.h"

#define WORD_MAX 48
#define PART_MIN 3

/* A part of a word ranks behind a slip of one key, and before two. */
#define COST_OF_EDIT 2
#define COST_OF_PART 3

static bool normalize(const char *word, char ret_word[WORD_MAX]) {
    if (!text_copy(ret_word, WORD_MAX, word + strspn(word, "-")))
        return false;
    for (char *at = ret_word; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return *ret_word;
}

/* Insertions, deletions, replacements, and swaps of neighbours. */
static unsigned count_edits(const char *a, const char *b) {
    unsigned edits[WORD_MAX][WORD_MAX] = {{0}};
    size_t rows = strlen(a);
    size_t columns = strlen(b);
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = (unsigned)(i + j);
                continue;
            }
            unsigned least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            least = MIN(least, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    return edits[rows][columns];
}

void suggestion_consider_as(struct suggestion *suggestion, const char *candidate,
                            const char *meant) {
    char typed[WORD_MAX];
    char known[WORD_MAX];
    if (!normalize(suggestion->typed, typed) || !normalize(candidate, known))
        return;

    size_t length = strlen(typed);
    unsigned edits = count_edits(typed, known);
    unsigned distance = edits <= (length > 5 ? 2U : length > 1) ? COST_OF_EDIT * edits : UINT_MAX;
    if (length >= PART_MIN && text_after(known, typed))
        distance = MIN(distance, COST_OF_PART);

    if (distance < (*suggestion->best ? suggestion->distance : UINT_MAX)) {
        text_copy(suggestion->best, sizeof suggestion->best, meant);
        suggestion->distance = distance;
    }
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate) {
    suggestion_consider_as(suggestion, candidate, candidate);
}

char *suggestion_phrase(const struct suggestion *suggestion, const char *prefix) {
    return *suggestion->best ? text_format(" (did you mean \"%s%s\"?)", prefix, suggestion->best)
                             : text_duplicate("");
}
