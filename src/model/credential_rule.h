/* Credential rules: which stored secrets the gateway adds to which requests. A rule holds ids,
 * never values. It allows nothing: the request must also pass the policy. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "model/host_name.h"
#include "model/id.h"

#define CREDENTIAL_RULES_MAX 64
#define CREDENTIAL_METHODS_MAX 16
#define CREDENTIAL_BINDINGS_MAX 8 /* in one rule */
#define CREDENTIAL_SEQUELS_MAX 4  /* in one binding */
#define POLICY_CREDENTIALS_MAX 32 /* different ones in a policy */
#define CREDENTIAL_VALUE_MAX (8 * KIB)

struct place;

enum credential_format {
    CREDENTIAL_RAW,
    CREDENTIAL_BEARER,
    CREDENTIAL_BASIC,
    CREDENTIAL_FORMAT_COUNT,
};

struct credential_binding {
    char header[129]; /* lowercase */
    struct credential_id credential;
    size_t sequel_count;
    struct credential_id sequels[CREDENTIAL_SEQUELS_MAX]; /* their values are joined to its own */
    enum credential_format format;
    char username[257]; /* for CREDENTIAL_BASIC */
};

struct credential_rule {
    char id[129];
    struct host_name host;
    bool is_wildcard; /* it is for the names below `host` */
    uint16_t port;
    char path_prefix[2049]; /* empty for every path */
    size_t method_count;
    char methods[CREDENTIAL_METHODS_MAX][24];
    size_t binding_count;
    struct credential_binding bindings[CREDENTIAL_BINDINGS_MAX];
};

/* Zeroed, it is empty. */
struct credential_rules {
    struct credential_rule *items;
    size_t count;
};

/* A request on a TLS connection whose origin was verified as `host`. */
struct credential_request {
    const struct host_name *host;
    uint16_t port;
    const char *method;
    const char *target; /* the path and query, exactly as the origin will get them */
};

struct credential_match {
    const struct credential_rule *rule;
    const struct credential_binding *binding;
};

#define CREDENTIAL_MATCHES_MAX ((size_t)CREDENTIAL_RULES_MAX * CREDENTIAL_BINDINGS_MAX)

bool credential_rule_covers(const struct credential_rule *rule, const struct host_name *host,
                            uint16_t port);

/* The headers to set on a request, each from the first rule that binds it. Returns how many. Only
 * the rules for the host itself count, or if it has none, those of its longest wildcard. A path
 * that any origin might read as leaving a rule's prefix does not match that rule. */
size_t credential_rules_match(const struct credential_rules *rules,
                              const struct credential_request *request,
                              struct credential_match ret_matches[CREDENTIAL_MATCHES_MAX]);

/* The header's value, allocated. NULL if the secret would put a control character in it. */
char *credential_binding_render(const struct credential_binding *binding, const char *secret);

/* The different credentials that the rules name. Returns how many, which is more than fit only for
 * rules that credential_rules_from_json() refuses. */
size_t credential_rules_list_ids(const struct credential_rules *rules,
                                 struct credential_id ret_ids[POLICY_CREDENTIALS_MAX]);

/* Sets the binding's header, if it is one that may be bound. */
int credential_header_read(const struct place *place, struct credential_binding *binding,
                           struct error *error);

/* NULL is an empty array. `ret_rules` needs clearing whether or not this succeeds. */
int credential_rules_from_json(json_t *array, const char *field, struct credential_rules *ret_rules,
                               struct error *error);
json_t *credential_rules_to_json(const struct credential_rules *rules);

void credential_rules_clear(struct credential_rules *rules);
