#include "model/audit_chain.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

#define ENTRY_OVERHEAD 300

size_t audit_entry_size(const struct audit_entry *entry) {
    return ENTRY_OVERHEAD + strlen(entry->event);
}

json_t *audit_entry_to_json(const struct audit_entry *entry) {
    /* A row that was spoilt must still reach the verifier, which names it. */
    json_t *event = json_loads(entry->event, JSON_REJECT_DUPLICATES, NULL);
    if (!json_is_object(event)) {
        json_decref(event);
        event = json_object();
    }

    /* clang-format off */
    return json_pack("{s:s, s:s, s:I, s:s, s:o, s:s, s:s}",
        "sandbox_id", entry->sandbox.text,
        "kind",       audit_kind_name(entry->kind),
        "number",     (json_int_t)entry->number,
        "time",       timestamp_format(entry->time).text,
        "event",      event,
        "previous",   entry->previous.text,
        "hash",       entry->hash.text);
    /* clang-format on */
}

/* The one way in which jansson's compact form differs from RFC 8785 on what a record holds. */
static void lower_escapes(char *text) {
    for (char *escape = text; (escape = strchr(escape, '\\')); escape += 2)
        for (size_t i = 2; escape[1] == 'u' && i < 6; i++)
            escape[i] = (char)tolower((unsigned char)escape[i]);
}

struct digest audit_hash(const json_t *record) {
    json_auto_t *content = json_copy((json_t *)record);
    json_object_del(content, "hash");
    AUTO_FREE char *text = json_dumps(content, JSON_COMPACT | JSON_SORT_KEYS);
    if (text)
        lower_escapes(text);
    return digest_of_text(text ?: "");
}

json_t *audit_head_to_json(const struct audit_head *head) {
    json_t *chains = json_object();
    for (enum audit_kind kind = 0; kind < AUDIT_KIND_COUNT; kind++) {
        const struct audit_chain *chain = &head->chains[kind];
        /* clang-format off */
        json_object_set_new(chains, audit_kind_name(kind), json_pack("{s:I, s:s, s:I, s:s, s:I}",
            "trimmed",      (json_int_t)chain->trimmed,
            "trimmed_hash", chain->trimmed_hash.text,
            "last",         (json_int_t)chain->last,
            "last_hash",    chain->last_hash.text,
            "bytes",        (json_int_t)chain->bytes));
        /* clang-format on */
    }
    return json_pack("{s:b, s:o}", "authentic", head->authentic, "chains", chains);
}

static bool copy_count(const json_t *object, const char *key, int64_t *ret_count) {
    const json_t *value = json_object_get(object, key);
    *ret_count = json_integer_value(value);
    return json_is_integer(value) && *ret_count >= 0 && *ret_count < INT64_MAX / 2;
}

static bool copy_digest(const json_t *object, const char *key, struct digest *ret_digest) {
    return json_copy_text(object, key, ret_digest->text, sizeof ret_digest->text);
}

bool audit_head_from_json(const json_t *object, struct audit_head *ret_head) {
    struct audit_head head = {.authentic = json_is_true(json_object_get(object, "authentic"))};
    for (enum audit_kind kind = 0; kind < AUDIT_KIND_COUNT; kind++) {
        const json_t *given =
            json_object_get(json_object_get(object, "chains"), audit_kind_name(kind));
        struct audit_chain *chain = &head.chains[kind];
        if (!copy_count(given, "trimmed", &chain->trimmed) ||
            !copy_digest(given, "trimmed_hash", &chain->trimmed_hash) ||
            !copy_count(given, "last", &chain->last) ||
            !copy_digest(given, "last_hash", &chain->last_hash) ||
            !copy_count(given, "bytes", &chain->bytes))
            return false;
    }
    *ret_head = head;
    return true;
}

void audit_page_clear(struct audit_page *page) {
    for (size_t i = 0; i < page->count; i++)
        free(page->items[i].event);
    free(page->items);
    *page = (struct audit_page){0};
}

/* What the next record must follow. Trimming may have overtaken the reader. */
static struct audit_link latest(const struct audit_verifier *verifier,
                                const struct audit_head *head, enum audit_kind kind) {
    const struct audit_chain *chain = &head->chains[kind];
    return verifier->seen[kind].number >= chain->trimmed
               ? verifier->seen[kind]
               : (struct audit_link){chain->trimmed, chain->trimmed_hash};
}

static int fault(enum audit_kind kind, int64_t number, const char *what, struct error *error) {
    return error_set(error, ERROR_PROTOCOL, "%s record %" PRId64 " %s", audit_kind_name(kind),
                     number, what);
}

static int missing(enum audit_kind kind, int64_t first, int64_t last, struct error *error) {
    if (first == last)
        return fault(kind, first, "is missing", error);
    return error_set(error, ERROR_PROTOCOL, "%s records %" PRId64 " to %" PRId64 " are missing",
                     audit_kind_name(kind), first, last);
}

static const char *member(const json_t *record, const char *key) {
    return json_string_value(json_object_get(record, key)) ?: "";
}

int audit_verify_record(struct audit_verifier *verifier, const struct audit_head *head,
                        const json_t *record, struct error *error) {
    enum audit_kind kind = 0;
    struct audit_link link = {0};
    if (!audit_kind_parse(member(record, "kind"), &kind) ||
        !copy_count(record, "number", &link.number) || !copy_digest(record, "hash", &link.hash))
        return error_set(error, ERROR_PROTOCOL, "a record has no valid kind, number and hash");

    struct audit_link before = latest(verifier, head, kind);
    if (link.number > head->chains[kind].last)
        return fault(kind, link.number, "was added: it is past the end of its chain", error);
    if (link.number <= before.number)
        return fault(kind, link.number, "is out of order", error);
    verifier->seen[kind] = link;

    struct digest hash = audit_hash(record);
    if (!digest_equal(&hash, &link.hash) ||
        !text_equal(member(record, "sandbox_id"), verifier->sandbox.text))
        return fault(kind, link.number, "was changed", error);
    if (link.number > before.number + 1)
        return missing(kind, before.number + 1, link.number - 1, error);
    if (!text_equal(member(record, "previous"), before.hash.text))
        return fault(kind, link.number, "does not follow the one before it: either was replaced",
                     error);
    return 0;
}

int audit_verify_end(const struct audit_verifier *verifier, const struct audit_head *head,
                     struct error *error) {
    if (!head->authentic)
        return error_set(error, ERROR_PROTOCOL,
                         "the trail's head was changed or removed, or the server has another key");

    for (enum audit_kind kind = 0; kind < AUDIT_KIND_COUNT; kind++) {
        const struct audit_chain *chain = &head->chains[kind];
        struct audit_link end = latest(verifier, head, kind);
        if (end.number < chain->last)
            return missing(kind, end.number + 1, chain->last, error);
        if (!text_equal(end.hash.text, chain->last_hash.text))
            return fault(kind, end.number, "was replaced, and perhaps those before it", error);
    }
    return 0;
}
