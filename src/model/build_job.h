/* A build of a template: what a client asks for, the record that is kept of it, and its log. */
#pragma once

#include "base/clock.h"
#include "base/text_list.h"
#include "model/credential.h"
#include "model/id.h"
#include "model/organisation_id.h"
#include "model/resources.h"
#include "model/template.h"

#define BUILD_TAGS_MAX 16
#define BUILD_LOGINS_MAX 16
#define LOGIN_USERNAME_MAX 1024
#define LOGIN_PASSWORD_MAX (16 * KIB) /* some registries' tokens are that long */
#define BUILD_TIMEOUT_DEFAULT HOUR
#define BUILD_TIMEOUT_MAX DAY

/* The part of a request that is stored until the build ends. It owns its members. */
struct build_plan {
    char *recipe;         /* JSON, for recipe_from_json() */
    bool force;           /* nothing is taken from the cache */
    char *network_policy; /* from network_policy_normalize(); may be NULL */
    char *profiles;       /* from egress_profiles_choose() */
    int64_t timeout;      /* from when it leaves the queue */
};

void build_plan_clear(struct build_plan *plan);
DEFINE_AUTO_VALUE(struct build_plan, build_plan_clear)

/* The part that is only ever in memory. It owns its members, and wipes them. */
struct build_secrets {
    struct text_list variables; /* "NAME=value", for the steps' env_refs */
    size_t login_count;
    struct registry_login {
        char *registry; /* as in a struct image_reference */
        char *username;
        struct secret password;
    } logins[BUILD_LOGINS_MAX];
};

void build_secrets_clear(struct build_secrets *secrets);

/* It owns its members. */
struct build_order {
    char template[TEMPLATE_NAME_MAX + 1];
    struct text_list tags;
    struct resources size;
    struct build_id reservation; /* the id that it is to have; may be empty */
    struct build_plan plan; /* without a network policy it gets the template's; no profiles yet */
    char *profile_changes;  /* for egress_profiles_choose(); may be NULL */
    struct build_secrets secrets;
};

void build_order_clear(struct build_order *order);
DEFINE_AUTO_VALUE(struct build_order, build_order_clear)

enum build_state {
    BUILD_PENDING,
    BUILD_RUNNING,
    BUILD_SUCCEEDED,
    BUILD_FAILED,
    BUILD_PUBLISH_FAILED, /* it was built, but could not be recorded */
    BUILD_STATE_COUNT,
};

const char *build_state_name(enum build_state state);
bool build_state_parse(const char *name, enum build_state *ret_state);

struct build_job {
    struct build_id id;
    struct organisation_id organisation;
    char template[TEMPLATE_NAME_MAX + 1];
    struct text_list tags; /* owned */
    struct resources size; /* that its base is made for; a member of 0 is the template's */
    bool has_secrets;

    enum build_state state;
    bool canceled;        /* it has been asked to end */
    int64_t attempts;     /* not counting those that a server ended as it stopped */
    struct digest digest; /* of its release, once it has succeeded */
    struct error failure;

    /* The last two are 0 until then. */
    int64_t created_at;
    int64_t started_at;
    int64_t completed_at;
};

void build_job_clear(struct build_job *job);
DEFINE_AUTO_VALUE(struct build_job, build_job_clear)

struct build_page {
    struct build_job *items;
    size_t count;
    bool more;
};

void build_page_clear(struct build_page *page);
DEFINE_AUTO_VALUE(struct build_page, build_page_clear)

struct build_line {
    int64_t sequence; /* from 1 */
    int64_t created_at;
    char *text; /* printable, with no newline */
};

/* It owns its lines. */
struct build_lines {
    struct build_line *items;
    size_t count;
    bool more;
};

void build_lines_clear(struct build_lines *lines);
DEFINE_AUTO_VALUE(struct build_lines, build_lines_clear)
