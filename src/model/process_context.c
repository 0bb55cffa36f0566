#include "model/process_context.h"

#include "base/text.h"
#include "wire/guest_path.h"

static char *directory_from(const char *start, const char *path) {
    if (!*start || *path == '/')
        return text_duplicate(path);
    if (!*path)
        return text_duplicate(start);
    return text_format("%s%s%s", start, start[strlen(start) - 1] == '/' ? "" : "/", path);
}

static void set_variable(struct text_list *environment, const char *entry) {
    text_list_set_variable(environment, entry);

    const char *path = text_after(entry, "PATH=");
    if (path) {
        AUTO_FREE char *copy = text_format(GUEST_PATH_COPY_VARIABLE "=%s", path);
        text_list_set_variable(environment, copy);
    }
}

void process_context_add(struct process_context *context, const char *user, const char *directory,
                         const struct text_list *environment) {
    AUTO_FREE char *earlier_user = context->user;
    AUTO_FREE char *earlier_directory = context->directory;
    context->user = text_duplicate(user ?: earlier_user ?: "root");
    context->directory = directory_from(earlier_directory ?: "", directory ?: "");

    for (size_t i = 0; environment && i < environment->count; i++)
        set_variable(&context->environment, environment->items[i]);
}

void process_context_clear(struct process_context *context) {
    free(TAKE_POINTER(context->user));
    free(TAKE_POINTER(context->directory));
    text_list_clear(&context->environment);
}
