/* Each test edits the database as someone without the installation's key could. */
#include "control/audit.h"
#include "database/both.h"
#include "store/audit.h"
#include "store/database.h"
#include "unit.h"

#define BATCH 256

struct trail {
    struct store *store;
    struct audit *audit;
    struct sandbox_id id;
};

static void trail_clear(struct trail *trail) {
    audit_free(trail->audit);
    store_free(trail->store);
}
DEFINE_AUTO_VALUE(struct trail, trail_clear)

static void append(const struct trail *trail, enum audit_kind kind, const char *action) {
    AUTO(transaction_end) struct transaction transaction = {0};
    assert_int_equal(transaction_begin(trail->store, STORE_LAZY, &transaction, NULL), 0);
    json_t *event = json_pack("{s:s}", "action", action);
    assert_int_equal(audit_append(trail->audit, &trail->id, kind, event, NULL), 0);
    assert_int_equal(transaction_commit(&transaction, NULL), 0);
}

/* With three command records. */
static void begin_another(struct trail *trail) {
    trail->id = sandbox_id_generate();
    AUTO(transaction_end) struct transaction transaction = {0};
    assert_int_equal(transaction_begin(trail->store, STORE_LAZY, &transaction, NULL), 0);
    json_t *event = json_pack("{s:s}", "action", "run");
    assert_int_equal(audit_open_trail(trail->audit, &trail->id, AUDIT_COMMAND, event, NULL), 0);
    assert_int_equal(transaction_commit(&transaction, NULL), 0);
    for (int i = 0; i < 2; i++)
        append(trail, AUDIT_COMMAND, "run");
}

static struct trail begin(void **state) {
    struct trail trail = {0};
    trail.store = open_test_store(state);
    trail.audit = audit_new(trail.store, &(struct key){{1}});
    begin_another(&trail);
    return trail;
}

static void edit(const struct trail *trail, const char *sql) {
    assert_int_equal(database_run_script(trail->store, sql, NULL), 0);
}

static struct audit_page list(const struct trail *trail, int64_t after, size_t limit) {
    struct audit_page page = {0};
    assert_int_equal(audit_list(trail->audit, &trail->id, after, limit, &page, NULL), 0);
    return page;
}

/* Until the chain has been trimmed by another batch at least. */
static void flood(const struct trail *trail) {
    static struct audit_record records[BATCH];
    for (size_t bytes = 0; bytes < AUDIT_CHAIN_BYTES_MAX + BATCH * KIB; bytes += BATCH * KIB) {
        for (size_t i = 0; i < BATCH; i++) {
            AUTO_FREE char *target = text_format("%400zu", i);
            records[i] = audit_record_make(AUDIT_EGRESS, AUDIT_DENIED, "dns", target, target);
        }
        assert_int_equal(audit_add_records(trail->audit, &trail->id, records, BATCH, NULL, NULL),
                         0);
    }
}

/* `fault` is in the first complaint; NULL for none. `meanwhile` happens after the first page. */
static void assert_verdict(const struct trail *trail, const char *fault,
                           void (*meanwhile)(const struct trail *trail)) {
    struct audit_verifier verifier = {.sandbox = trail->id};
    struct error error = {0};
    int64_t after = 0;
    for (bool more = true; more && !error.code;) {
        AUTO(audit_page_clear) struct audit_page page = list(trail, after, 100);
        for (size_t i = 0; i < page.count && !error.code; i++) {
            json_auto_t *record = audit_entry_to_json(&page.items[i]);
            audit_verify_record(&verifier, &page.head, record, &error);
            after = page.items[i].position;
        }
        more = page.more;
        if (!more && !error.code)
            audit_verify_end(&verifier, &page.head, &error);
        if (meanwhile)
            TAKE_POINTER(meanwhile)(trail);
    }
    if (fault ? !strstr(error.message, fault) : error.code != ERROR_NONE)
        fail_msg("expected \"%s\", but got \"%s\"", fault ?: "", error.message);
}

TEST(an_edit_is_named_and_later_records_do_not_hide_it) {
    static const char *const cases[][2] = {
        {"SELECT 1", NULL},
        {"UPDATE audit_entries SET event = '{}' WHERE number = 2", "command record 2 was changed"},
        {"UPDATE audit_entries SET event = x'ff' WHERE number = 2", "command record 2 was changed"},
        {"UPDATE audit_entries SET hash = x'ff' WHERE number = 2", "command record 2 was changed"},
        {"UPDATE audit_entries SET created_at = 1 WHERE number = 3", "record 3 was changed"},
        {"UPDATE audit_entries SET created_at = 1 << 62 WHERE number = 3", "record 3 was changed"},
        {"UPDATE audit_entries SET kind = 'other' WHERE number = 2", "record 2 is missing"},
        {"UPDATE audit_entries SET kind = 'egress' WHERE number = 2", "egress record 2 was added"},
        {"DELETE FROM audit_entries WHERE number = 1", "command record 1 is missing"},
        {"DELETE FROM audit_entries WHERE number = 3", "command record 3 is missing"},
        {"DELETE FROM audit_entries", "command records 1 to 3 are missing"},
        {"CREATE TABLE third AS SELECT hash FROM audit_entries WHERE number = 3;"
         "DELETE FROM audit_entries WHERE number = 3;"
         "UPDATE audit_heads SET head = replace(replace(head, '\"last\":3', '\"last\":2'),"
         " (SELECT hash FROM third), (SELECT hash FROM audit_entries WHERE number = 2));"
         "DROP TABLE third",
         "head was changed"},
    };
    AUTO(trail_clear) struct trail trail = begin(state);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        edit(&trail, "DELETE FROM audit_heads");
        begin_another(&trail);
        edit(&trail, cases[i][0]);
        assert_verdict(&trail, cases[i][1], NULL);
        append(&trail, AUDIT_COMMAND, "run");
        assert_verdict(&trail, cases[i][1], NULL);
    }
}

TEST(a_trail_that_was_removed_does_not_start_afresh) {
    AUTO(trail_clear) struct trail trail = begin(state);
    edit(&trail, "DELETE FROM audit_heads");
    append(&trail, AUDIT_LIFECYCLE, "pause");
    assert_verdict(&trail, "head was changed or removed", NULL);
}

TEST(a_record_that_was_rewritten_with_a_fitting_hash_is_found) {
    AUTO(trail_clear) struct trail trail = begin(state);
    AUTO(audit_page_clear) struct audit_page page = list(&trail, 0, 3);
    for (int number = 3; number >= 2; number--) {
        struct audit_entry forged = page.items[number - 1];
        forged.event = "{}";
        json_auto_t *record = audit_entry_to_json(&forged);
        AUTO_FREE char *sql =
            text_format("UPDATE audit_entries SET event = '{}', hash = '%s' WHERE number = %d",
                        audit_hash(record).text, number);
        edit(&trail, sql);
        assert_verdict(&trail, number == 3 ? "record 3 was replaced" : "record 3 does not follow",
                       NULL);
    }
}

TEST(a_flood_trims_only_its_own_chain_which_verifies_even_as_it_is_trimmed) {
    AUTO(trail_clear) struct trail trail = begin(state);
    flood(&trail);
    assert_verdict(&trail, NULL, flood);

    AUTO(audit_page_clear) struct audit_page page = list(&trail, 0, 4);
    const struct audit_chain *egress = &page.head.chains[AUDIT_EGRESS];
    assert_in_range(egress->bytes, AUDIT_CHAIN_BYTES_MAX - 2 * KIB, AUDIT_CHAIN_BYTES_MAX);
    assert_int_equal(
        database_count(trail.store, "SELECT count(*) FROM audit_entries", NO_VALUES, NULL),
        3 + egress->last - egress->trimmed);
    assert_int_equal(page.items[2].kind, AUDIT_COMMAND);
    assert_int_equal(page.items[3].number, egress->trimmed + 1);

    /* A gap is not forgiven when trimming passes over it. */
    edit(&trail, "DELETE FROM audit_entries WHERE position ="
                 " (SELECT min(position) FROM audit_entries WHERE kind = 'egress')");
    for (int i = 0; i < 8; i++)
        append(&trail, AUDIT_EGRESS, "dns");
    assert_verdict(&trail, "head was changed", NULL);
}

TEST(a_gateway_s_equal_records_are_counted_and_it_cannot_write_a_command) {
    AUTO(trail_clear) struct trail trail = begin(state);
    struct audit_record a = audit_record_make(AUDIT_EGRESS, AUDIT_DENIED, "dns", "a.test", NULL);
    struct audit_record b = audit_record_make(AUDIT_EGRESS, AUDIT_DENIED, "dns", "b.test", NULL);
    struct audit_record forged = audit_record_make(AUDIT_COMMAND, AUDIT_DONE, "run", "x", NULL);

    struct deadline rest = {0};
    int64_t began = clock_monotonic();
    assert_int_equal(audit_add_records(trail.audit, &trail.id, (struct audit_record[]){a, b, a, a},
                                       4, &rest, NULL),
                     0);
    assert_true(rest.at > began);
    assert_int_equal(audit_add_records(trail.audit, &trail.id, &forged, 1, NULL, NULL),
                     -ERROR_PROTOCOL);

    AUTO(audit_page_clear) struct audit_page page = list(&trail, 0, 100);
    assert_int_equal(page.count, 5);
    assert_non_null(strstr(page.items[3].event, "\"a.test\",\"detail\":\"\",\"count\":3}"));
    assert_non_null(strstr(page.items[4].event, "\"b.test\",\"detail\":\"\",\"count\":1}"));
}

static int count_trails(const struct trail *trail) {
    return database_count(trail->store, "SELECT count(DISTINCT sandbox_id) FROM audit_entries",
                          NO_VALUES, NULL);
}

TEST(only_deleted_sandboxes_trails_expire_by_age_and_then_by_size) {
    AUTO(trail_clear) struct trail trail = begin(state);
    struct sandbox living = {.id = trail.id, .request = {.template = "seed"}};
    assert_int_equal(store_add_sandbox(trail.store, &living, NULL), 0);
    for (int i = 0; i < 3; i++)
        begin_another(&trail);
    edit(&trail, "UPDATE audit_heads SET bytes = 10, updated_at = (SELECT count(*)"
                 " FROM audit_heads AS other WHERE other.sandbox_id <= audit_heads.sandbox_id)");

    assert_int_equal(store_expire_audits(trail.store, 2, 30, NULL), 0);
    assert_int_equal(count_trails(&trail), 4);
    assert_int_equal(store_expire_audits(trail.store, 3, 30, NULL), 0);
    assert_int_equal(count_trails(&trail), 3);
    assert_int_equal(store_expire_audits(trail.store, 0, 19, NULL), 0);
    assert_int_equal(count_trails(&trail), 2);
    assert_verdict(&trail, NULL, NULL);

    assert_int_equal(audit_expire(trail.audit, NULL), 0);
    assert_int_equal(count_trails(&trail), 1);
    AUTO(audit_page_clear) struct audit_page page = {0};
    assert_int_equal(audit_list(trail.audit, &trail.id, 0, 1, &page, NULL), -ERROR_NOT_FOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_edit_is_named_and_later_records_do_not_hide_it),
        SCRATCH_TEST(a_trail_that_was_removed_does_not_start_afresh),
        SCRATCH_TEST(a_record_that_was_rewritten_with_a_fitting_hash_is_found),
        SCRATCH_TEST(a_flood_trims_only_its_own_chain_which_verifies_even_as_it_is_trimmed),
        SCRATCH_TEST(a_gateway_s_equal_records_are_counted_and_it_cannot_write_a_command),
        SCRATCH_TEST(only_deleted_sandboxes_trails_expire_by_age_and_then_by_size),
    };
    return RUN_ON_BOTH(tests);
}
