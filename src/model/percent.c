#include "model/percent.h"

#include <ctype.h>

bool percent_decode(char *text) {
    char *to = text;
    const char *from = text;
    for (; *from; from++, to++) {
        if (*from != '%' || !isxdigit((unsigned char)from[1]) ||
            !isxdigit((unsigned char)from[2])) {
            *to = *from;
            continue;
        }
        *to = (char)(strtoul((char[]){from[1], from[2], '\0'}, NULL, 16) ?: 1);
        from += 2;
    }
    *to = '\0';
    return to != from;
}
