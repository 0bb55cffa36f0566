#include "api/console/assets.h"

#include "base/text.h"

/* The build defines CONSOLE_ASSETS as an ASSET() for each file. Each gives two strings, its name
 * and its text, and an empty name ends them. */
#define ASSET(name) ".asciz \"" name "\"\n.incbin \"" CONSOLE_FOLDER "/" name "\"\n.byte 0\n"
__asm__(".pushsection .rodata\n"
        "console_assets:\n" CONSOLE_ASSETS ".byte 0\n"
        ".popsection");
extern const char console_assets[] __attribute__((visibility("hidden")));

const char *console_asset(const char *name) {
    for (const char *each = console_assets; *each;) {
        const char *text = each + strlen(each) + 1;
        if (text_equal(each, name))
            return text;
        each = text + strlen(text) + 1;
    }
    return NULL;
}
