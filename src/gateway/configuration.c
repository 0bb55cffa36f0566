#include "gateway/configuration.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct configuration *current;

int configuration_replace(const struct gateway_configure *message, struct error *error) {
    AUTO(configuration_unref) struct configuration *configuration = NEW(struct configuration);
    configuration->references = 1;
    TRY(egress_rules_from_text(message->rules, &configuration->rules, error));

    if (egress_intercepts(&configuration->rules)) {
        if (!*message->certificate || !*message->key)
            return error_set(error, ERROR_INVALID, "these rules need an intermediate certificate");
        configuration->issuer = issuer_new(message->certificate, message->key);
    }
    for (size_t i = 0; i < message->secrets.count; i++) {
        text_list_add(&configuration->secret_ids, message->secrets.items[i].credential_id);
        text_list_add(&configuration->secret_values, message->secrets.items[i].value);
    }

    LOCK_SCOPE(&lock);
    configuration = TAKE(current, configuration);
    return 0;
}

struct configuration *configuration_current(void) {
    LOCK_SCOPE(&lock);
    current->references++;
    return current;
}

void configuration_unref(struct configuration *configuration) {
    if (!configuration || --configuration->references > 0)
        return;

    struct text_list *values = &configuration->secret_values;
    for (size_t i = 0; i < values->count; i++)
        explicit_bzero(values->items[i], strlen(values->items[i]));
    text_list_clear(values);
    text_list_clear(&configuration->secret_ids);
    issuer_free(configuration->issuer);
    egress_rules_clear(&configuration->rules);
    free(configuration);
}

const char *configuration_find_secret(const struct configuration *configuration,
                                      const struct credential_id *id) {
    for (size_t i = 0; i < configuration->secret_ids.count; i++)
        if (text_equal(configuration->secret_ids.items[i], id->text))
            return configuration->secret_values.items[i];
    return NULL;
}
