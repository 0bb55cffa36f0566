#include "vmm/counters.h"

#include "base/file.h"
#include "base/text.h"

uint64_t counters_sum(const char *folder, const char *file, const char *const *labels) {
    AUTO_FREE char *path = text_format("%s/%s", folder, file);
    AUTO(buffer_clear) struct buffer table = BUFFER_WITH_LIMIT(64 * KIB);
    file_read(AT_FDCWD, path, &table, NULL);

    uint64_t sum = 0;
    char *lines = (char *)table.data;
    for (const char *line; (line = strsep(&lines, "\n"));)
        for (const char *const *label = labels; *label; label++)
            sum += strtoull(text_after(line, *label) ?: "0", NULL, 10);
    return sum;
}
