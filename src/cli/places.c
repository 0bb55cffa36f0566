#include "cli/places.h"

#include <pwd.h>

#include "base/text.h"

/* XDG says to ignore a path that is empty or relative. */
static const char *absolute_variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

static char *find_place(const char *for_root, const char *variable, const char *under_home) {
    if (geteuid() == 0)
        return text_duplicate(for_root);

    const char *base = absolute_variable(variable);
    if (base)
        return text_format("%s/berth", base);

    const char *home = absolute_variable("HOME");
    if (!home) {
        const struct passwd *account = getpwuid(geteuid());
        home = account ? account->pw_dir : NULL;
    }
    return home ? text_format("%s/%s/berth", home, under_home) : NULL;
}

char *places_data_directory(void) {
    return find_place(SYSTEM_DATA_DIRECTORY, "XDG_DATA_HOME", ".local/share");
}

char *places_cache_directory(void) {
    return find_place(SYSTEM_CACHE_DIRECTORY, "XDG_CACHE_HOME", ".cache");
}
