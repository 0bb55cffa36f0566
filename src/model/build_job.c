#include "model/build_job.h"

#include "base/text.h"

static const char *const state_names[BUILD_STATE_COUNT] = {
    [BUILD_PENDING] = "pending",
    [BUILD_RUNNING] = "running",
    [BUILD_SUCCEEDED] = "succeeded",
    [BUILD_FAILED] = "failed",
    [BUILD_PUBLISH_FAILED] = "publish_failed",
};

const char *build_state_name(enum build_state state) {
    return state_names[state];
}

bool build_state_parse(const char *name, enum build_state *ret_state) {
    *ret_state = text_index(name, state_names, BUILD_STATE_COUNT);
    return *ret_state < BUILD_STATE_COUNT;
}

void build_plan_clear(struct build_plan *plan) {
    free(TAKE_POINTER(plan->recipe));
    free(TAKE_POINTER(plan->network_policy));
    free(TAKE_POINTER(plan->profiles));
}

void build_secrets_clear(struct build_secrets *secrets) {
    for (size_t i = 0; i < secrets->variables.count; i++)
        explicit_bzero(secrets->variables.items[i], strlen(secrets->variables.items[i]));
    text_list_clear(&secrets->variables);

    for (size_t i = 0; i < secrets->login_count; i++) {
        free(secrets->logins[i].registry);
        free(secrets->logins[i].username);
        secret_clear(&secrets->logins[i].password);
    }
    *secrets = (struct build_secrets){0};
}

void build_order_clear(struct build_order *order) {
    text_list_clear(&order->tags);
    build_plan_clear(&order->plan);
    free(TAKE_POINTER(order->profile_changes));
    build_secrets_clear(&order->secrets);
}

void build_job_clear(struct build_job *job) {
    text_list_clear(&job->tags);
}

void build_page_clear(struct build_page *page) {
    for (size_t i = 0; i < page->count; i++)
        build_job_clear(&page->items[i]);
    free(page->items);
    *page = (struct build_page){0};
}

void build_lines_clear(struct build_lines *lines) {
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (struct build_lines){0};
}
