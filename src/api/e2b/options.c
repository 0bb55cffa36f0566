#include "api/e2b/options.h"

#include <string.h>

json_t *e2b_options_of(const struct sandbox *sandbox) {
    return json_loads(sandbox->request.annotations ?: "{}", 0, NULL);
}

int e2b_options_encode(const json_t *options, char **ret_annotations, struct error *error) {
    AUTO_FREE char *text = json_dumps(options, JSON_COMPACT | JSON_SORT_KEYS);
    if (!text)
        return error_set(error, ERROR_INTERNAL, "cannot encode the sandbox's options");
    if (strlen(text) > E2B_OPTIONS_SIZE_MAX)
        return error_set(error, ERROR_TOO_LARGE, "network has over %zu bytes",
                         E2B_OPTIONS_SIZE_MAX);
    *ret_annotations = TAKE_POINTER(text);
    return 0;
}
