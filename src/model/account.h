/* Organisations, their users and their API keys, and who is making a request. */
#pragma once

#include "base/clock.h"
#include "base/crypto.h"
#include "model/organisation_id.h"

DEFINE_ID(user_id, "")
DEFINE_ID(key_id, "")

#define ORGANISATIONS_MAX 10000
#define USERS_MAX 1000        /* in an organisation */
#define API_KEYS_MAX 1000     /* in an organisation, not counting the revoked */
#define REVOKED_KEYS_MAX 1000 /* in an organisation; past it the oldest are forgotten */
#define LOGINS_MAX 32         /* of a user; past it the oldest end */
#define LOGIN_LIFETIME (7 * DAY)
#define TICKET_LIFETIME (2 * MINUTE)
#define TICKET_LOGIN_LIFETIME (12 * HOUR)
#define RATE_MAX 1000000

#define ACCOUNT_NAME_SIZE 129
#define SLUG_SIZE 64
#define EMAIL_SIZE 255
#define COLOUR_SIZE 8
#define LOGO_URL_SIZE 513
#define PASSWORD_LENGTH_MIN 8
#define PASSWORD_LENGTH_MAX 1024

enum role {
    ROLE_MEMBER,
    ROLE_ADMIN,
    ROLE_COUNT
};
extern const char *const role_names[ROLE_COUNT];

/* The APIs that a token is good for. A set of them is stored, as bits. */
enum surface {
    SURFACE_NATIVE, /* SPACE's, with the admin API */
    SURFACE_E2B,
    SURFACE_COUNT
};
#define SURFACE_BIT(surface) (1U << (surface))
#define ALL_SURFACES (SURFACE_BIT(SURFACE_COUNT) - 1)
extern const char *const surface_names[SURFACE_COUNT];

/* Zeroed, there is none. */
struct rate_limit {
    int64_t per_second;
    int64_t burst;
};

/* Here and below, a text or an id that is not set is empty, and a time is 0. */
struct organisation {
    struct organisation_id id;
    char slug[SLUG_SIZE];
    char name[ACCOUNT_NAME_SIZE];
    struct organisation_id parent; /* it confers nothing */
    char theme_primary[COLOUR_SIZE];
    char theme_secondary[COLOUR_SIZE];
    char logo_url[LOGO_URL_SIZE];
    struct rate_limit rate_limit;
    bool deleting;
    int64_t created_at;
    int64_t updated_at;
};

/* In argon2's own encoding, which holds the salt and the costs. */
struct password_hash {
    char text[160];
};

struct user {
    struct user_id id;
    struct organisation_id organisation;
    char email[EMAIL_SIZE];
    char display_name[ACCOUNT_NAME_SIZE];
    enum role role;
    struct password_hash password;
    int64_t created_at;
    int64_t updated_at;
};

struct api_key {
    struct key_id id;
    struct organisation_id organisation;
    char name[ACCOUNT_NAME_SIZE];
    struct user_id user; /* whose role it acts with; without one it is a member */
    unsigned surfaces;
    struct user_id created_by;
    char created_by_email[EMAIL_SIZE];
    int64_t last_used_at;
    int64_t revoked_at;
    int64_t created_at;
};

enum caller_kind {
    CALLER_NOBODY,
    CALLER_ADMIN_TOKEN,
    CALLER_API_KEY,
    CALLER_LOGIN,
};

/* Zeroed, it is nobody. */
struct caller {
    enum caller_kind kind;
    struct digest token_hash;
    struct digest delegate_hash; /* of a login from a ticket, which stands for that token */
    struct organisation_id organisation;
    struct rate_limit rate_limit; /* the organisation's */
    struct user_id user;
    enum role role;
    unsigned surfaces;

    struct key_id key;
    int64_t last_used_at; /* of a key */
    int64_t ends_at;      /* when a key was revoked, or a login expires */
};

bool organisation_is_managing(const struct organisation_id *id);

/* An admin of the managing organisation. */
bool caller_is_operator(const struct caller *caller);

/* Each fails with ERROR_INVALID, and names `field`. */
int slug_check(const char *text, const char *field, struct error *error);
int colour_check(const char *text, const char *field, struct error *error);
int logo_url_check(const char *text, const char *field, struct error *error);
int password_check(const char *text, size_t length, const char *field, struct error *error);

/* The same, and puts its ASCII letters in lower case. */
int email_normalize(char *text, const char *field, struct error *error);
