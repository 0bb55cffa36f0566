#include "api/space/openapi.h"

#include "api/json.h"
#include "base/text.h"

__asm__(".pushsection .rodata\n"
        "openapi_source:\n"
        ".incbin \"" OPENAPI_PATH "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char openapi_source[] __attribute__((visibility("hidden")));

/* Returns how many operations are left in the path's item. */
static size_t keep_supported_operations(json_t *item) {
    size_t kept = 0;
    const char *key = NULL;
    json_t *member = NULL;
    void *next = NULL;

    json_object_foreach_safe(item, next, key, member) {
        const char *status = json_string_value(json_object_get(member, "x-space-m1-status"));
        if (status && text_equal(status, "m1-supported"))
            kept++;
        else if (json_object_get(member, "operationId"))
            json_object_del(item, key);
    }
    return kept;
}

static void keep_supported_paths(json_t *paths) {
    const char *path = NULL;
    json_t *item = NULL;
    void *next = NULL;

    json_object_foreach_safe(paths, next, path, item) {
        if (keep_supported_operations(item) == 0)
            json_object_del(paths, path);
    }
}

int openapi_documents_load(struct openapi_documents *documents, struct error *error) {
    *documents = (struct openapi_documents){BUFFER_WITH_LIMIT(MIB), BUFFER_WITH_LIMIT(MIB)};

    json_error_t problem;
    AUTO(json_decref) json_t *document =
        json_loads(openapi_source, JSON_REJECT_DUPLICATES, &problem);
    if (!document)
        return error_set(error, ERROR_INTERNAL, "openapi.json, line %d: %s", problem.line,
                         problem.text);

    json_object_set_new(json_object_get(document, "info"), "version", json_string(BERTH_VERSION));
    buffer_append_json(&documents->whole, json_incref(document));

    keep_supported_paths(json_object_get(document, "paths"));
    buffer_append_json(&documents->m1, json_incref(document));

    if (documents->whole.failed || documents->m1.failed)
        return error_set(error, ERROR_INTERNAL, "cannot encode the OpenAPI documents");
    return 0;
}

void openapi_documents_clear(struct openapi_documents *documents) {
    buffer_clear(&documents->whole);
    buffer_clear(&documents->m1);
}
