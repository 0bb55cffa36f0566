#include "model/catalog.h"

void template_clear(struct template *template) {
    free(TAKE_POINTER(template->description));
    free(TAKE_POINTER(template->network_policy));
}

void template_apply(struct template *template, struct template_change *change) {
    struct template *values = &change->values;
    if (change->sets_description) {
        free(template->description);
        template->description = TAKE_POINTER(values->description);
    }
    if (change->sets_shared)
        template->shared = values->shared;
    if (change->sets_idle) {
        template->has_idle = values->has_idle;
        template->idle = values->idle;
    }
    if (change->sets_network) {
        free(template->network_policy);
        template->network_policy = TAKE_POINTER(values->network_policy);
    }
    if (change->sets_base) {
        template->skips_base = values->skips_base;
        template->base_size = values->base_size;
    }
}

struct resources size_over(struct resources size, struct resources beneath) {
    return (struct resources){size.vcpu ?: beneath.vcpu, size.memory_mib ?: beneath.memory_mib,
                              size.disk_mib ?: beneath.disk_mib};
}

void tag_list_clear(struct tag_list *list) {
    free(list->items);
    *list = (struct tag_list){0};
}

void release_record_clear(struct release_record *record) {
    text_list_clear(&record->tags);
}

void release_page_clear(struct release_page *page) {
    for (size_t i = 0; i < page->count; i++)
        release_record_clear(&page->items[i]);
    free(page->items);
    *page = (struct release_page){0};
}
