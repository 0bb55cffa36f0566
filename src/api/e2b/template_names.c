#include "api/e2b/template_names.h"

#include "base/text.h"
#include "control/builds.h"

#define DEFAULT_TAG "default"
#define BUILD_PREFIX "build_"
#define NIL_UUID "00000000-0000-0000-0000-000000000000"

static const char *tag_to_berth(const char *tag) {
    return text_equal(tag, DEFAULT_TAG) ? TEMPLATE_DEFAULT_TAG : tag;
}

const char *e2b_tag_of(const char *tag) {
    return text_equal(tag, TEMPLATE_DEFAULT_TAG) ? DEFAULT_TAG : tag;
}

const char *e2b_build_id_of(const struct build_id *id) {
    return text_after(id->text, BUILD_PREFIX) ?: NIL_UUID;
}

/* E2B's "waiting" is for one that has not been started, and not for one in the queue. */
const char *e2b_build_status_of(enum build_state state) {
    if (state == BUILD_PENDING || state == BUILD_RUNNING)
        return "building";
    return state == BUILD_SUCCEEDED ? "ready" : "error";
}

int e2b_build_id_parse(const char *text, struct build_id *ret_id, struct error *error) {
    AUTO_FREE char *own = text_format(BUILD_PREFIX "%s", text);
    if (build_id_parse(own, ret_id, NULL) < 0)
        return error_set(error, ERROR_NOT_FOUND, "there is no build \"%.64s\"", text);
    return 0;
}

int e2b_template_parse(const char *given, struct template_reference *ret_reference,
                       struct error *error) {
    const char *slash = strchr(given, '/');
    TRY(template_reference_parse(slash ? slash + 1 : given, ret_reference, error));
    if (text_equal(ret_reference->tag, DEFAULT_TAG))
        text_copy(ret_reference->tag, sizeof ret_reference->tag, TEMPLATE_DEFAULT_TAG);
    return 0;
}

int e2b_template_name_parse(const char *given, struct template_reference *ret_reference,
                            struct error *error) {
    if (strpbrk(given, ":@"))
        return error_set(error, ERROR_INVALID, "name the template without a tag, not as \"%.384s\"",
                         given);
    return e2b_template_parse(given, ret_reference, error);
}

int e2b_tags_parse(const struct place *array, size_t least, struct text_list *tags,
                   struct error *error) {
    size_t count = (size_t)TRY(place_array(array, least, BUILD_TAGS_MAX, error));
    for (size_t i = 0; i < count; i++) {
        struct place item = place_item(array, i);
        const char *tag = NULL;
        TRY(place_string(&item, &tag, error));
        TRY(template_tag_check(tag, item.name, error));
        if (!text_list_has(tags, tag_to_berth(tag)))
            text_list_add(tags, tag_to_berth(tag));
    }
    return 0;
}

int e2b_find_template(struct control *control, const char *given, struct template *ret_template,
                      struct error *error) {
    struct template_reference reference;
    TRY(e2b_template_name_parse(given, &reference, error));
    int result = control_get_template(control, reference.name, ret_template, error);
    if (result == -ERROR_NOT_FOUND && text_equal(reference.name, E2B_BASE_TEMPLATE))
        return control_get_template(control, SEED_TEMPLATE, ret_template, error);
    return result;
}

/* Returns whether the tag is the id of a build that gave a release, which it is then replaced by.
 */
static int find_build(struct control *control, struct e2b_template *template, struct error *error) {
    struct template_reference *parts = &template->parts;
    struct build_id id;
    AUTO(build_job_clear) struct build_job job = {0};
    if (e2b_build_id_parse(parts->tag, &id, NULL) < 0)
        return 0;

    int result = control_get_build(control, parts->name, &id, &job, error);
    if (result == -ERROR_NOT_FOUND || (result >= 0 && job.state != BUILD_SUCCEEDED))
        return 0;
    TRY(result);

    *parts->tag = '\0';
    parts->digest = job.digest;
    int found = TRY(control_find_release(control, parts, &template->tag, error));
    template->tag.build = job.id;
    template->tag.size = job.size;
    return found;
}

/* Returns whether there is a release. */
static int find(struct control *control, struct e2b_template *template, struct error *error) {
    struct template_reference *parts = &template->parts;
    if (TRY(control_find_release(control, parts, &template->tag, error)))
        return 1;
    if (!text_equal(parts->tag, TEMPLATE_DEFAULT_TAG))
        return find_build(control, template, error);

    if (text_equal(parts->name, E2B_INTERPRETER_TEMPLATE))
        return error_set(error, ERROR_PRECONDITION,
                         "template \"" E2B_INTERPRETER_TEMPLATE "\" is not built yet; run "
                         "\"scripts/build-templates\" on the server's host, in the source tree "
                         "or in /usr/share/berth");
    if (!text_equal(parts->name, E2B_BASE_TEMPLATE))
        return 0;

    /* The seed has no release until the first start is over, and a create waits for that. */
    text_copy(parts->name, sizeof parts->name, SEED_TEMPLATE);
    TRY(control_find_release(control, parts, &template->tag, error));
    return 1;
}

int e2b_resolve_template(struct control *control, const char *given,
                         struct e2b_template *ret_template, struct error *error) {
    struct e2b_template template = {0};
    const struct template_reference *parts = &template.parts;
    AUTO(template_clear) struct template record = {0};
    bool is_valid = e2b_template_parse(given, &template.parts, NULL) >= 0;
    if (!is_valid || !TRY(find(control, &template, error))) {
        bool has_name = is_valid && *parts->tag &&
                        control_get_template(control, parts->name, &record, NULL) >= 0;
        AUTO_FREE char *hint =
            has_name ? text_format("; %s has no tag \"%s\"", parts->name, e2b_tag_of(parts->tag))
                     : NULL;
        return error_set(error, ERROR_NOT_FOUND, "template \"%.384s\" was not found%s", given,
                         hint ?: "");
    }

    if (!text_equal(parts->name, SEED_TEMPLATE))
        TRY(control_get_template(control, parts->name, &record, error));
    template.size = size_over(template.tag.size, record.base_size);

    AUTO_FREE char *reference = *parts->tag
                                    ? text_format("%s:%s", parts->name, parts->tag)
                                    : text_format("%s@sha256:%s", parts->name, parts->digest.text);
    text_copy(template.reference, sizeof template.reference, reference);
    *ret_template = template;
    return 0;
}
