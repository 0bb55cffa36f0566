/* The records of templates: what their releases share, and the releases with their tags. */
#pragma once

#include "base/text_list.h"
#include "model/id.h"
#include "model/idle.h"
#include "model/resources.h"
#include "model/template.h"

#define TEMPLATES_MAX 1000    /* of one organisation */
#define TEMPLATE_TAGS_MAX 256 /* of one template */
#define TEMPLATE_DESCRIPTION_MAX 4096

/* It owns its members. Zeroed, it has the defaults. */
struct template {
    char name[TEMPLATE_NAME_MAX + 1];
    char *description; /* may be NULL */
    bool shared;       /* every organisation may use it */

    /* For the sandboxes whose create has none. */
    bool has_idle;
    struct idle_policy idle;
    char *network_policy; /* from network_policy_normalize(); may be NULL */

    /* The base that a build makes. It makes one regardless if there are apps to try. */
    bool skips_base;
    struct resources base_size; /* 0 for a default */

    int64_t created_at;
    int64_t updated_at;
};

void template_clear(struct template *template);
DEFINE_AUTO_VALUE(struct template, template_clear)

/* What is to change in a template: the members of `values` that the flags name. */
struct template_change {
    struct template values;
    bool sets_description;
    bool sets_shared;
    bool sets_idle;
    bool sets_network;
    bool sets_base;
};

/* Takes the values out of `change`. */
void template_apply(struct template *template, struct template_change *change);

/* Each member of `size` that is 0 is taken from `beneath`. */
struct resources size_over(struct resources size, struct resources beneath);

/* Builds that differ only in their size give one release, so it is the tag that remembers both. */
struct tag_record {
    char tag[TEMPLATE_TAG_MAX + 1];
    struct template_release release;
    struct build_id build; /* empty if it is not known */
    struct resources size; /* as in that build's struct build_job */
    int64_t tagged_at;
};

struct tag_list {
    struct tag_record *items;
    size_t count;
};

void tag_list_clear(struct tag_list *list);
DEFINE_AUTO_VALUE(struct tag_list, tag_list_clear)

struct release_record {
    char template[TEMPLATE_NAME_MAX + 1];
    struct template_release release;
    struct text_list tags; /* owned; sorted */
    int64_t created_at;
};

void release_record_clear(struct release_record *record);
DEFINE_AUTO_VALUE(struct release_record, release_record_clear)

struct release_page {
    struct release_record *items;
    size_t count;
    bool more;
};

void release_page_clear(struct release_page *page);
DEFINE_AUTO_VALUE(struct release_page, release_page_clear)

#define RELEASE_BASES_LISTED_MAX 16

/* What a host has of a release. */
struct release_facts {
    const char *runtime;
    const char *architecture;
    uint64_t disk_bytes;
    size_t base_count;
    struct base_facts {
        struct resources size;
        struct digest digest; /* of its list of checksums */
        uint64_t bytes;
    } bases[RELEASE_BASES_LISTED_MAX]; /* most recently used first */
};
