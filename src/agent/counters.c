#include "agent/counters.h"

#include "base/file.h"
#include "base/text.h"

int counter_read(int directory, const char *path, const char *name, uint64_t *ret_value,
                 struct error *error) {
    AUTO(buffer_clear) struct buffer content = BUFFER_WITH_LIMIT(64 * KIB);
    TRY(file_read(directory, path, &content, error));

    char *rest = (char *)content.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (name && !text_equal(strsep(&line, " "), name))
            continue;

        char *unit = line ? text_trim(line) : NULL;
        if (unit && text_to_unsigned(strsep(&unit, " "), UINT64_MAX, ret_value))
            return 0;
    }
    return error_set(error, ERROR_INTERNAL, "%s has no %s", path, name ?: "number");
}
