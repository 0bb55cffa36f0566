#include "../unit.h"

#include "base/random.h"
#include "base/text.h"
#include "gateway/byte_queue.h"
#include "gateway/records.h"

TEST(bytes_leave_in_the_order_in_which_they_came) {
    static uint8_t bytes[100000];
    static uint8_t taken[sizeof bytes];
    random_fill(bytes, sizeof bytes);

    struct byte_queue queue = {0};
    size_t done = 0;
    for (size_t at = 0; at < sizeof bytes; at += 20000) {
        byte_queue_add(&queue, bytes + at, 20000);
        done += byte_queue_take(&queue, taken + done, 7001);
    }
    assert_int_equal(queue.length, sizeof bytes - done);
    assert_int_equal(byte_queue_take(&queue, taken + done, SIZE_MAX), sizeof bytes - done);
    assert_memory_equal(taken, bytes, sizeof bytes);
    assert_null(queue.first);
}

TEST(a_flood_of_refusals_is_counted_and_hides_no_use_of_a_credential) {
    size_t room = RECORDS_QUEUED_MAX - RECORDS_KEPT_FOR_CREDENTIALS;
    for (size_t i = 0; i < room + 9; i++)
        records_add(AUDIT_EGRESS, AUDIT_DENIED, "dns", "b.test", NULL);
    records_add(AUDIT_CREDENTIAL, AUDIT_DONE, "inject", "a.test", NULL);

    uint64_t last = 0;
    for (int again = 0; again < 2; again++) {
        AUTO_FREE struct audit_record *records = NULL;
        assert_int_equal(records_read(room, 10, &records, &last), 2);
        assert_string_equal(records[0].action, "inject");
        assert_non_null(text_after(records[1].detail, "9 records"));
        assert_int_equal(last, room + 2);
    }

    AUTO_FREE struct audit_record *none = NULL;
    assert_int_equal(records_read(UINT64_MAX, 10, &none, &last), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_leave_in_the_order_in_which_they_came),
        cmocka_unit_test(a_flood_of_refusals_is_counted_and_hides_no_use_of_a_credential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
