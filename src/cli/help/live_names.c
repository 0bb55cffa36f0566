#include <sys/timerfd.h>

#include "base/text.h"
#include "cli/admin/accounts.h"
#include "cli/client/names.h"
#include "cli/help/completion.h"

/* For finding the server and asking it. A person is waiting at the keyboard. */
#define PATIENCE_SECONDS 1
#define ONE_PAGE "?limit=1000"

static const struct source {
    const char *kind;
    enum {
        OF_SERVER,
        OF_SANDBOX,
        OF_ORGANISATION
    } owner;
    const char *path;
    const char *name_key;
    const char *id_key;
    const char *description_key;
} sources[] = {
    {"SANDBOX", OF_SERVER, "/v1/sandboxes" ONE_PAGE, "name", "id", "state"},
    {"SNAPSHOT", OF_SERVER, "/v1/snapshots" ONE_PAGE, "label", "id", "sandbox_id"},
    {"TEMPLATE", OF_SERVER, "/v1/templates" ONE_PAGE, "name", "", "description"},
    {"RELEASE", OF_SERVER, "/v1/templates" ONE_PAGE, "reference", "", ""},
    {"VOLUME", OF_SERVER, "/v1/volumes", "name", "volume_id", ""},
    {"SECRET", OF_SERVER, "/v1/credential-references" ONE_PAGE, "name", "credential_reference_id",
     "provider"},
    {"POOL", OF_SERVER, ADMIN_API "/warm-pools" ONE_PAGE, "template_name", "id", ""},
    {"NODE", OF_SERVER, ADMIN_API "/nodes", "name", "id", "state"},
    {"ORG", OF_SERVER, ADMIN_API "/orgs", "slug", "id", "name"},
    {"USER", OF_ORGANISATION, "users", "email", "id", "role"},
    {"KEY", OF_ORGANISATION, "api-keys", "name", "id", ""},
    {"PROCESS", OF_SANDBOX, "processes", "tag", "process_id", "user"},
    {"SESSION", OF_SANDBOX, "sessions", "", "id", "kind"},
};

/* An id is offered for what has no name, or once its start is typed. */
static void add_items(const struct source *source, const json_t *items, const char *typed,
                      json_t *names) {
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *name = remote_text(item, source->name_key);
        const char *id = remote_text(item, source->id_key);
        const char *word = *name && text_after(name, typed) ? name : id;
        if (*word)
            json_object_set_new(names, word,
                                json_string(remote_text(item, source->description_key)));
        add_items(source, json_object_get(item, "variants"), typed, names);
    }
}

static int find_path(struct invocation *invocation, const struct source *source,
                     const char *sandbox, char **ret_path, struct error *error) {
    struct remote *remote = &invocation->remote;
    if (source->owner == OF_SANDBOX) {
        struct sandbox_id id;
        TRY(names_find_sandbox(remote, sandbox ?: "", &id, error));
        *ret_path = text_format("/v1/sandboxes/%s/%s", id.text, source->path);
    } else if (source->owner == OF_ORGANISATION) {
        struct organisation_id id;
        TRY(account_find_organisation(remote, invocation->settings->organisation, &id, error));
        *ret_path = text_format(ADMIN_API "/orgs/%s/%s", id.text, source->path);
    } else {
        *ret_path = text_duplicate(source->path);
    }
    return 0;
}

static int fetch(struct invocation *invocation, const struct source *source, const char *sandbox,
                 json_t **ret_reply, struct error *error) {
    AUTO_FREE char *path = NULL;
    TRY(invocation_connect(invocation, error));
    TRY(find_path(invocation, source, sandbox, &path, error));
    return account_call(&invocation->remote, "GET", NULL, ret_reply, error, "%s", path);
}

void live_names_add(const char *kind, const char *typed, char *const *flags, const char *sandbox,
                    json_t *names) {
    const struct source *source = sources;
    while (source < sources + ARRAY_SIZE(sources) && !text_equal(source->kind, kind))
        source++;
    if (source == sources + ARRAY_SIZE(sources))
        return;

    static const struct verb verb = {.groups = SETTINGS_CLIENT | SETTINGS_ORGANISATION};
    AUTO(settings_clear) struct settings settings = {0};
    struct error error;
    if (verb_read_arguments(&verb, flags ?: (char *const[]){NULL}, &settings, &error) < 0)
        return;

    AUTO_CLOSE int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    const struct itimerspec patience = {.it_value.tv_sec =
                                            (time_t)PATIENCE_SECONDS * settings.deadline_scale};
    if (timer < 0 || timerfd_settime(timer, 0, &patience, NULL) < 0)
        return;

    struct invocation invocation = {&verb, &settings,
                                    .remote = {.cancel_fd = timer, .given_up = true}};
    json_auto_t *reply = NULL;
    if (fetch(&invocation, source, sandbox, &reply, &error) >= 0)
        add_items(source,
                  json_object_get(reply, "data") ?: json_object_get(reply, "volumes") ?: reply,
                  typed, names);
    remote_clear(&invocation.remote);
}
