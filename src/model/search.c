#include "model/search.h"

#include "base/text.h"
#include "model/metadata.h"

static bool has_metadata(const struct sandbox *sandbox, json_t *wanted) {
    json_auto_t *own = wanted ? metadata_as_texts(sandbox->request.metadata) : NULL;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(wanted, key, value) {
        if (!json_equal(value, json_object_get(own, key)))
            return false;
    }
    return true;
}

static bool has_origin(const struct sandbox_request *request, const struct sandbox_search *search) {
    AUTO_FREE char *name = text_from_bytes(request->template, strcspn(request->template, ":@"));
    return (!search->template_name || text_equal(search->template_name, name)) &&
           (!search->template || text_equal(search->template, request->template)) &&
           (!*search->snapshot.text || text_equal(search->snapshot.text, request->snapshot.text));
}

bool sandbox_search_admits(const struct sandbox_search *search, const struct sandbox *sandbox) {
    if (sandbox->state == SANDBOX_CREATING || sandbox->state == SANDBOX_DELETING)
        return false;

    bool runs = sandbox_state_leads_to_running(sandbox->state);
    return search->states != (runs ? SEARCH_AT_REST : SEARCH_RUNNING) &&
           has_origin(&sandbox->request, search) && has_metadata(sandbox, search->metadata);
}
