#include "store/pools.h"

#include "base/memory.h"
#include "store/template_keys.h"

static struct pool_rule read_rule(struct rows *rows) {
    struct pool_rule rule = {0};
    rows_copy_text(rows, rule.id);
    rule.kind = rows_integer(rows) ? POOL_POLICY : POOL_FIXED;
    rows_copy_text(rows, rule.template);
    rows_copy_text(rows, rule.pin.text);
    rule.size = rows_resources(rows);
    rule.ready_min = (unsigned)rows_integer(rows);
    rule.ready_max = (unsigned)rows_integer(rows);
    rule.releases = (unsigned)rows_integer(rows);
    rule.per_second = (unsigned)rows_integer(rows);
    rule.warming_max = (unsigned)rows_integer(rows);
    rule.enabled = rows_integer(rows);
    rule.created_at = rows_integer(rows);
    rule.updated_at = rows_integer(rows);
    return rule;
}

int store_list_pool_rules(struct store *store, const char *template, struct pool_rules *rules,
                          struct error *error) {
    struct template_key row = template_key_own(template ?: "");
    AUTO(rows_close) struct rows rows = {0};
    int found = TRY(rows_open(store,
                              "SELECT id, is_policy, template, digest, vcpu, memory_mib, disk_mib,"
                              " ready_min, ready_max, releases, per_second, warming_max, enabled,"
                              " created_at, updated_at FROM pool_rules"
                              " WHERE template = coalesce($1, template)"
                              " ORDER BY is_policy, digest IS NULL, id",
                              VALUES(text_value(template ? row.text : NULL)), &rows, error));
    for (; found; found = TRY(rows_next(&rows, error))) {
        rules->items = memory_resize(rules->items, rules->count + 1, sizeof *rules->items);
        rules->items[rules->count++] = read_rule(&rows);
    }
    return 0;
}

int store_put_pool_rule(struct store *store, const struct pool_rule *rule, struct error *error) {
    return database_run(
        store,
        "INSERT INTO pool_rules (id, is_policy, template, digest, vcpu, memory_mib, disk_mib,"
        " ready_min, ready_max, releases, per_second, warming_max, enabled, created_at, updated_at)"
        " VALUES ($1, $2, $3, nullif($4, ''), $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)"
        " ON CONFLICT (id) DO UPDATE SET ready_min = $8, ready_max = $9, releases = $10,"
        " per_second = $11, warming_max = $12, enabled = $13, updated_at = $15",
        VALUES(text_value(rule->id), integer_value(rule->kind == POOL_POLICY),
               text_value(rule->template), text_value(rule->pin.text), RESOURCE_VALUES(rule->size),
               integer_value(rule->ready_min), integer_value(rule->ready_max),
               integer_value(rule->releases), integer_value(rule->per_second),
               integer_value(rule->warming_max), integer_value(rule->enabled),
               integer_value(rule->created_at), integer_value(rule->updated_at)),
        error);
}

int store_remove_pool_rule(struct store *store, const char *id, struct error *error) {
    return database_run(store, "DELETE FROM pool_rules WHERE id = $1", VALUES(text_value(id)),
                        error);
}

int store_find_release_owner(struct store *store, const struct digest *digest,
                             char ret_name[TEMPLATE_NAME_MAX + 1], struct error *error) {
    AUTO(rows_close) struct rows rows = {0};
    if (!TRY(rows_open(store,
                       "SELECT name FROM template_releases WHERE digest = $1"
                       " AND organisation = '" MANAGING_ORGANISATION_TEXT "'"
                       " ORDER BY created_at, name LIMIT 1",
                       VALUES(text_value(digest->text)), &rows, error)))
        return 0;
    text_copy(ret_name, TEMPLATE_NAME_MAX + 1, rows_text(&rows));
    return 1;
}
