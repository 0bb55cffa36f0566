#include "api/e2b/origin.h"

#include "api/e2b/snapshots.h"
#include "api/e2b/template_names.h"
#include "base/text.h"

int e2b_parse_origin(const struct api_call *call, const char *given,
                     struct sandbox_request *request, struct error *error) {
    struct e2b_template template;
    int result = e2b_resolve_template(call->control, given, &template, error);
    if (result >= 0) {
        request->template = text_duplicate(template.reference);
        request->resources = size_over(request->resources, template.size);
    }
    if (result != -ERROR_NOT_FOUND)
        return result;

    struct snapshot snapshot;
    if (!TRY(e2b_find_snapshot(call, given, &snapshot, error)))
        return result;
    request->snapshot = snapshot.id;
    return 0;
}
