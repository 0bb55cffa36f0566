#include "api/e2b/origin.h"

#include "api/e2b/snapshots.h"
#include "base/text.h"
#include "control/templates.h"

static int resolve_template(const struct api_call *call, const char *given, char **ret_reference,
                            struct error *error) {
    const char *text = text_equal(given, "base") ? SEED_TEMPLATE ":" TEMPLATE_DEFAULT_TAG : given;
    struct template_reference reference;
    AUTO(template_clear) struct template template = {0};
    TRY(template_reference_parse(text, &reference, error));
    TRY(control_get_template(call->control, reference.name, &template, error));
    *ret_reference = text_duplicate(text);
    return 0;
}

int e2b_parse_origin(const struct api_call *call, const char *given,
                     struct sandbox_request *request, struct error *error) {
    int result = resolve_template(call, given, &request->template, error);
    if (result != -ERROR_NOT_FOUND)
        return result;

    struct snapshot snapshot;
    if (!TRY(e2b_find_snapshot(call, given, &snapshot, error)))
        return result;
    request->snapshot = snapshot.id;
    return 0;
}
