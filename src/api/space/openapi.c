#include "api/space/openapi.h"

#include "api/json.h"
#include "api/space/guide.h"
#include "base/text.h"

/* The build defines OPENAPI_PARTS as a PART() for each file. Each gives two strings, its name and
 * its text, and an empty name ends them. */
#define PART(name) ".asciz \"" name "\"\n.incbin \"" OPENAPI_FOLDER "/" name "\"\n.byte 0\n"
__asm__(".pushsection .rodata\n"
        "openapi_parts:\n" OPENAPI_PARTS ".byte 0\n"
        ".popsection");
extern const char openapi_parts[] __attribute__((visibility("hidden")));

/* Parts may add to the same object, but none may replace what another says. */
static int merge(json_t *whole, json_t *part, struct error *error) {
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(part, key, value) {
        json_t *present = json_object_get(whole, key);
        if (json_is_object(present) && json_is_object(value))
            TRY(error_wrap(merge(present, value, error), error, "%s", key));
        else if (present || json_object_set(whole, key, value) < 0)
            return error_set(error, ERROR_INTERNAL, "\"%s\" is in another part too", key);
    }
    return 0;
}

static int merge_parts(json_t *document, struct error *error) {
    for (const char *name = openapi_parts; *name;) {
        const char *text = name + strlen(name) + 1;
        json_error_t problem;
        AUTO(json_decref) json_t *part = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
        if (!part)
            return error_set(error, ERROR_INTERNAL, "openapi/%s, line %d: %s", name, problem.line,
                             problem.text);

        TRY(error_wrap(merge(document, part, error), error, "openapi/%s", name));
        name = text + strlen(text) + 1;
    }
    return 0;
}

/* An operation with `servers` of its own is on the data plane, whose errors have another form. One
 * that is marked `x-plain-errors` has a third, for all but what HTTP's parser refuses. */
static void spread_common_responses(json_t *document) {
    static const char common[] = "x-common-responses";
    static const char plain[] = "x-plain-errors";
    const char *path = NULL;
    json_t *item = NULL;

    json_object_foreach(json_object_get(document, "paths"), path, item) {
        const char *method = NULL;
        json_t *operation = NULL;
        json_object_foreach(item, method, operation) {
            json_t *responses = json_object_get(operation, "responses");
            if (json_object_del(operation, plain) == 0)
                json_object_update_missing(responses, json_object_get(document, plain));
            if (!json_object_get(operation, "servers"))
                json_object_update_missing(responses, json_object_get(document, common));
        }
    }
    json_object_del(document, common);
    json_object_del(document, plain);
}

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

static void complete(json_t *document) {
    spread_common_responses(document);
    json_object_set_new(json_object_get(document, "info"), "version", json_string(BERTH_VERSION));
}

/* Another API's document is what the parts have under its key, with the components of all. */
static int write_other(json_t *document, const char *key, struct buffer *text,
                       struct error *error) {
    static const char *const not_shared[] = {"info", "servers", "paths", "x-admin", "x-auth"};
    AUTO(json_decref) json_t *other = json_deep_copy(document);
    for (size_t i = 0; i < ARRAY_SIZE(not_shared); i++)
        json_object_del(other, not_shared[i]);

    TRY(error_wrap(merge(other, json_object_get(document, key), error), error, "%s", key));
    json_object_del(document, key);
    complete(other);
    buffer_append_json(text, json_incref(other));
    return 0;
}

int openapi_documents_load(struct openapi_documents *documents, struct error *error) {
    *documents = (struct openapi_documents){BUFFER_WITH_LIMIT(MIB), BUFFER_WITH_LIMIT(MIB),
                                            BUFFER_WITH_LIMIT(MIB), BUFFER_WITH_LIMIT(MIB),
                                            BUFFER_WITH_LIMIT(MIB)};

    AUTO(json_decref) json_t *document = json_object();
    TRY(merge_parts(document, error));
    TRY(write_other(document, "x-admin", &documents->admin, error));
    TRY(write_other(document, "x-auth", &documents->auth, error));
    complete(document);
    buffer_append_json(&documents->whole, json_incref(document));
    guide_write(&documents->guide, document);

    keep_supported_paths(json_object_get(document, "paths"));
    buffer_append_json(&documents->m1, json_incref(document));

    if (documents->whole.failed || documents->m1.failed || documents->admin.failed ||
        documents->auth.failed || documents->guide.failed)
        return error_set(error, ERROR_INTERNAL, "cannot encode the OpenAPI documents");
    return 0;
}

void openapi_documents_clear(struct openapi_documents *documents) {
    buffer_clear(&documents->whole);
    buffer_clear(&documents->m1);
    buffer_clear(&documents->admin);
    buffer_clear(&documents->auth);
    buffer_clear(&documents->guide);
}
