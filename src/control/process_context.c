#include "control/process_context.h"

#include "base/text.h"
#include "control/egress.h"
#include "node/releases.h"
#include "wire/guest_trust.h"

int control_process_context(struct control *control, const struct sandbox *sandbox,
                            const char *user, const char *directory,
                            const struct text_list *environment, struct process_context *context,
                            struct error *error) {
    AUTO(release_contents_clear) struct release_contents release = {0};
    TRY(node_read_release(control->node, &sandbox->release, &release, error));
    if (TRY(egress_is_inspected(control, &sandbox->id, error)))
        text_list_add(&context->environment, GUEST_JAVA_VARIABLE "=" GUEST_JAVA_OPTIONS);

    const struct image_config *image = &release.config;
    process_context_add(context, image->user, image->directory, &image->environment);
    if (sandbox->request.id_variable) {
        AUTO_FREE char *variable =
            text_format("%s=%s", sandbox->request.id_variable, id_digits(sandbox->id.text).text);
        text_list_set_variable(&context->environment, variable);
    }
    process_context_add(context, NULL, NULL, &sandbox->request.environment);
    process_context_add(context, user, directory, environment);
    return 0;
}
