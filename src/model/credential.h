/* Credential references: names for secrets that a gateway adds to a sandbox's requests. */
#pragma once

#include "model/credential_rule.h"

/* Both for each organisation. */
#define CREDENTIALS_MAX 10000
#define CREDENTIAL_LITERALS_MAX 100000

#define CREDENTIAL_NAME_MAX 128
#define CREDENTIAL_ARN_MAX 2048

/* Text that is overwritten when it is freed. */
struct secret {
    char *text;
};

void secret_clear(struct secret *secret);
DEFINE_AUTO_VALUE(struct secret, secret_clear)

enum credential_provider {
    PROVIDER_LOCAL,
    PROVIDER_AWS,
    PROVIDER_COUNT,
};

/* "local" or "aws_secrets_manager". */
const char *credential_provider_name(enum credential_provider provider);
bool credential_provider_parse(const char *name, enum credential_provider *ret_provider);

/* All that may be shown of a reference. It owns no memory. */
struct credential {
    struct credential_id id;
    enum credential_provider provider;
    char name[CREDENTIAL_NAME_MAX + 1]; /* unique in its organisation; one to AWS may have none */
    char arn[CREDENTIAL_ARN_MAX + 1];   /* empty for a local one */
    int64_t created_at;
    int64_t updated_at;
    int64_t version; /* 1, and one more with each new value that Berth is given */

    unsigned holders;                 /* the sandboxes whose policies name it */
    char failure[ERROR_MESSAGE_SIZE]; /* of the last attempt to read it from AWS; else empty */
};

/* A literal is a value that came inside a rule. It is kept like a local one, but has no name, is
 * not listed, never changes, and goes once no policy names it. */
static inline bool credential_is_literal(const struct credential *credential) {
    return credential->provider == PROVIDER_LOCAL && !*credential->name;
}

struct credential_page {
    struct credential *items;
    size_t count;
    bool more;
};

void credential_page_clear(struct credential_page *page);
DEFINE_AUTO_VALUE(struct credential_page, credential_page_clear)

/* Borrows its members, of which those that were not given are NULL. */
struct credential_draft {
    enum credential_provider provider;
    const char *name;
    const char *value;
    const char *arn;
    const char *metadata; /* from metadata_from_json() */
};

/* Errors name the API's fields, and never quote a value. */
int credential_draft_check(const struct credential_draft *draft, struct error *error);

/* A value must be fit for a header as it is: printable ASCII, with no space at either end. */
int credential_value_check(const char *value, size_t length, struct error *error);

/* Narrows a file's content to its value: drops a byte order mark, and line breaks at the end. */
void credential_value_trim(const char **value, size_t *length);

/* Where a secret of AWS Secrets Manager lives. Both are safe in a host's name. */
struct secret_location {
    char partition[32];
    char region[32];
};

int credential_arn_parse(const char *arn, struct secret_location *ret_location,
                         struct error *error);
