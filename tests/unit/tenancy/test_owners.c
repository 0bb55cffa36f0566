/* Whose records are whose, and what one organisation's requests cost beside another's records. */
#include "database/both.h"
#include "store/audit.h"
#include "store/credentials.h"
#include "store/scope.h"
#include "store/search.h"
#include "store/sqlite/connection.h"
#include "store/tenancy/erasure.h"
#include "store/tenancy/limits.h"
#include "store/volumes.h"
#include "unit.h"

#define AS(organisation) AUTO(scope_end) struct scope scope = scope_enter(organisation)
#define OK(call) assert_true((call) >= 0)

static const struct organisation_id small = {"00000000-0000-7000-8000-00000000000a"};
static const struct organisation_id large = {"00000000-0000-7000-8000-00000000000b"};

static struct sandbox_id add_sandbox(struct store *store, const struct organisation_id *owner,
                                     enum sandbox_state state, uint32_t memory_mib) {
    AS(owner);
    struct sandbox sandbox = {
        .id = sandbox_id_generate(),
        .request = {.template = "seed",
                    .metadata = "{\"a\":\"b\"}",
                    .resources.memory_mib = memory_mib},
        .state = state,
    };
    OK(store_add_sandbox(store, &sandbox, NULL));
    return sandbox.id;
}

static struct snapshot_id add_snapshot(struct store *store, const struct sandbox_id *id,
                                       uint32_t memory_mib) {
    struct snapshot snapshot = {.id = snapshot_id_generate(),
                                .sandbox = *id,
                                .state = SNAPSHOT_READY,
                                .label = "a:default",
                                .size_bytes = 1,
                                .resources.memory_mib = memory_mib};
    OK(store_add_snapshot(store, &snapshot, NULL));
    OK(store_update_snapshot(store, &snapshot, NULL));
    return snapshot.id;
}

static struct operation_id queue(struct store *store, struct operation operation) {
    operation.id = operation_id_generate();
    OK(store_add_operation(store, &operation, NULL));
    return operation.id;
}

static int64_t used(struct store *store, enum quota quota) {
    struct organisation_usage usage;
    OK(store_measure_usage(store, &small, quota, &usage, NULL));
    return usage.used[quota];
}

TEST(what_berth_makes_for_a_sandbox_is_its_owners_alone) {
    AUTO(store_free) struct store *store = open_test_store(state);
    struct sandbox child = {.id = sandbox_id_generate(),
                            .request.template = "seed",
                            .parent = add_sandbox(store, &small, SANDBOX_RUNNING, 0)};
    OK(store_add_sandbox(store, &child, NULL));
    OK(store_put_audit_head(store, &child.id, &(struct sealed_head){.text = "{}"}, 2, NULL));
    struct snapshot_id taken = add_snapshot(store, &child.id, 0);
    struct operation_id asked =
        queue(store, (struct operation){.kind = OPERATION_PAUSE, .sandbox = child.id});

    const struct organisation_id *viewers[] = {NULL, &small, &large, &MANAGING_ORGANISATION};
    for (size_t i = 0; i < ARRAY_SIZE(viewers); i++) {
        AS(viewers[i]);
        AUTO(sandbox_clear) struct sandbox sandbox = {0};
        AUTO(sealed_head_clear) struct sealed_head head = {0};
        struct snapshot snapshot = {0};
        struct operation operation;
        int expected = i < 2 ? 0 : -ERROR_NOT_FOUND;
        assert_int_equal(store_get_sandbox(store, &child.id, &sandbox, NULL), expected);
        assert_int_equal(store_get_snapshot(store, &taken, &snapshot, NULL), expected);
        assert_int_equal(store_get_operation(store, &asked, &operation, NULL), expected);
        assert_int_equal(store_get_audit_head(store, &child.id, &head, NULL), i < 2);
        assert_string_equal(sandbox.organisation.text, i < 2 ? small.text : "");
        assert_string_equal(snapshot.organisation.text, i < 2 ? small.text : "");
    }
}

TEST(memory_counts_what_unfinished_operations_could_come_to) {
    AUTO(store_free) struct store *store = open_test_store(state);
    add_sandbox(store, &large, SANDBOX_RUNNING, 4096);
    struct sandbox_id paused = add_sandbox(store, &small, SANDBOX_PAUSED, 0);
    struct sandbox_id stopped = add_sandbox(store, &small, SANDBOX_STOPPED, 128);
    assert_int_equal(used(store, QUOTA_MEMORY_MIB), 512);

    queue(store, (struct operation){.kind = OPERATION_WAKE, .sandbox = paused});
    struct operation_id update =
        queue(store, (struct operation){.kind = OPERATION_UPDATE, .sandbox = stopped});
    OK(store_add_change(store, &update, &(struct sandbox_change){.resources.memory_mib = 256},
                        NULL));
    assert_int_equal(used(store, QUOTA_MEMORY_MIB), 512);
    queue(store, (struct operation){.kind = OPERATION_START, .sandbox = stopped});
    assert_int_equal(used(store, QUOTA_MEMORY_MIB), 512 + 256);

    queue(store, (struct operation){.kind = OPERATION_ROLLBACK,
                                    .sandbox = paused,
                                    .snapshot = add_snapshot(store, &paused, 1024)});
    queue(store, (struct operation){.kind = OPERATION_FORK, .sandbox = paused, .count = 2});
    assert_int_equal(used(store, QUOTA_MEMORY_MIB), 3 * 1024 + 256);
    assert_int_equal(used(store, QUOTA_SANDBOXES), 4);
}

static void add_one_of_each(struct store *store, const struct organisation_id *owner,
                            unsigned number) {
    AS(owner);
    struct sandbox_id id = add_sandbox(store, owner, SANDBOX_RUNNING, 0);
    struct volume volume = {.id = volume_id_generate(), .retained = true};
    struct credential credential = {.id = credential_id_generate()};
    snprintf(volume.name, sizeof volume.name, "name-%u", number);
    snprintf(credential.name, sizeof credential.name, "name-%u", number);
    add_snapshot(store, &id, 0);
    queue(store, (struct operation){.kind = OPERATION_WAKE, .sandbox = id});
    OK(store_add_volume(store, &volume, NULL));
    OK(store_add_credential(store, &credential, "sealed", NULL));
}

static void look_in_each_way(struct store *store) {
    AS(&small);
    json_auto_t *metadata = json_pack("{s:s}", "a", "b");
    const struct sandbox_search searches[] = {{.states = SEARCH_ANY_STATE},
                                              {.states = SEARCH_RUNNING},
                                              {.metadata = metadata},
                                              {.template_name = "seed"}};
    for (size_t i = 0; i <= ARRAY_SIZE(searches); i++) {
        AUTO(sandbox_page_clear) struct sandbox_page page = {0};
        OK(i == 0 ? store_list_sandboxes(store, NULL, 9, &page, NULL)
                  : store_search_sandboxes(store, &searches[i - 1], 9, &page, NULL));
        assert_int_equal(page.count, 1);
    }

    const struct snapshot_search labels[] = {{.label_from = NULL},
                                             {.label_from = "a:", .label_to = "a:~"}};
    for (size_t i = 0; i <= ARRAY_SIZE(labels); i++) {
        AUTO(snapshot_page_clear) struct snapshot_page page = {0};
        OK(i == 0 ? store_list_snapshots(store, NULL, NULL, 9, &page, NULL)
                  : store_search_snapshots(store, &labels[i - 1], 9, &page, NULL));
        assert_int_equal(page.count, 1);
    }

    AUTO(volume_page_clear) struct volume_page volumes = {0};
    AUTO(credential_page_clear) struct credential_page credentials = {0};
    struct volume volume;
    OK(store_list_volumes(store, NULL, 9, &volumes, NULL));
    OK(store_list_credentials(store, NULL, 9, &credentials, NULL));
    OK(store_get_volume(store, "name-0", &volume, NULL));
    assert_true(volumes.count == 1 && credentials.count == 1);
    assert_string_equal(volume.id.text, volumes.items->id.text);
    assert_int_equal(store_count_volumes(store, NULL), 1);
    assert_int_equal(store_count_credentials(store, NULL), 1);
    assert_int_equal(store_has_sandboxes(store, &small, NULL), 1);
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        assert_int_equal(used(store, quota), quota == QUOTA_MEMORY_MIB ? 512 : 1);
}

/* SQLite counts the steps of its programs, which does not depend on the machine or its load. */
static int take_steps(struct store *store) {
    const struct connection *writer = &sqlite_store(store)->writer;
    int count = 0;
    for (size_t i = 0; i < writer->statement_count; i++)
        count +=
            sqlite3_stmt_status(writer->statements[i].statement, SQLITE_STMTSTATUS_VM_STEP, true);
    return count;
}

TEST(a_small_organisation_pays_nothing_for_a_large_ones_records) {
    AUTO(store_free) struct store *store = NULL;
    AUTO(transaction_end) struct transaction transaction = {0};
    OK(store_open(*state, &store, NULL));
    OK(transaction_begin(store, STORE_LAZY, &transaction, NULL));
    add_one_of_each(store, &small, 0);

    int steps[2];
    for (unsigned round = 0, count = 0; round < 2; round++) {
        for (; count < (round ? 500 : 2); count++)
            add_one_of_each(store, &large, count);
        take_steps(store);
        look_in_each_way(store);
        steps[round] = take_steps(store);
    }
    assert_in_range(steps[1], 1, steps[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(what_berth_makes_for_a_sandbox_is_its_owners_alone),
        SCRATCH_TEST(memory_counts_what_unfinished_operations_could_come_to),
    };
    const struct CMUnitTest sqlite_tests[] = {
        SCRATCH_TEST(a_small_organisation_pays_nothing_for_a_large_ones_records),
    };
    return RUN_ON_BOTH(tests) || cmocka_run_group_tests(sqlite_tests, NULL, NULL);
}
