#include "../unit.h"

#include <stdio.h>

#include "base/text.h"
#include "gateway/dns.h"
#include "gateway/stand_in.h"

#define HEADER(additions) "\x12\x34\x01\x00\0\1\0\0\0\0\0" additions
#define QUESTION "\1a\4test\0\0\1\0\1"
#define OPTIONS "\0\0\x29\x10\0\0\0\0\0\0\0"
#define PARSE(text, query) dns_parse_query((const uint8_t *)(text), sizeof(text) - 1, query)

TEST(an_answer_repeats_the_question_and_adds_the_address) {
    struct dns_query query;
    assert_true(PARSE(HEADER("\0") QUESTION, &query));
    assert_string_equal(query.name, "a.test");

    AUTO(buffer_clear) struct buffer reply = BUFFER_WITH_LIMIT(DNS_REPLY_MAX);
    dns_append_reply(&reply, &query, &(struct dns_answer){.address = (uint8_t[]){192, 0, 2, 1}});
    const char expected[] =
        "\x12\x34\x81\x80\0\1\0\1\0\0\0\0" QUESTION "\xc0\x0c\0\1\0\1\0\0\0\5\0\4\xc0\0\2\1";
    assert_int_equal(reply.length, sizeof expected - 1);
    assert_memory_equal(reply.data, expected, reply.length);
}

TEST(a_dot_or_a_nul_inside_a_label_cannot_pass_for_another_name) {
    struct dns_query query;
    assert_true(PARSE(HEADER("\0") "\6a.test\2\0x\0\0\1\0\1", &query));
    assert_string_equal(query.name, "a?test.?x");
}

TEST(replies_are_ignored_and_odd_queries_are_faulted) {
    struct dns_query query;
    assert_false(PARSE("\x12\x34\x81\x80\0\1\0\0\0\0\0\0" QUESTION, &query));

    assert_true(PARSE("\x12\x34\x01\x00\0\2\0\0\0\0\0\0" QUESTION QUESTION, &query));
    assert_int_equal(query.fault, DNS_MALFORMED);
    assert_true(PARSE(HEADER("\0") "\xc0\x0c\0\1\0\1", &query));
    assert_int_equal(query.fault, DNS_MALFORMED);
    assert_true(PARSE("\x12\x34\x28\x00\0\1\0\0\0\0\0\0" QUESTION, &query));
    assert_int_equal(query.fault, DNS_NOT_IMPLEMENTED);

    const uint8_t whole[] = HEADER("\0") QUESTION;
    for (size_t length = 0; length < sizeof whole - 1; length++)
        assert_true(!dns_parse_query(whole, length, &query) || query.fault == DNS_MALFORMED);
}

TEST(the_longest_name_and_reason_fit_in_a_reply) {
    for (size_t last = 61; last <= 62; last++) {
        AUTO(buffer_clear) struct buffer bytes = BUFFER_WITH_LIMIT(KIB);
        buffer_append(&bytes, HEADER("\1"), 12);
        buffer_append_format(&bytes, "?%063d?%063d?%063d%c%0*d", 0, 0, 0, (int)last, (int)last, 0);
        buffer_append(&bytes, "\0\0\1\0\1" OPTIONS, 16);

        struct dns_query query;
        assert_true(dns_parse_query(bytes.data, bytes.length, &query));
        assert_int_equal(query.fault, last == 61 ? DNS_NO_ERROR : DNS_MALFORMED);

        AUTO_FREE char *reason = text_format("because%0500d", 0);
        AUTO(buffer_clear) struct buffer reply = BUFFER_WITH_LIMIT(DNS_REPLY_MAX);
        dns_append_reply(&reply, &query, &(struct dns_answer){DNS_NO_SUCH_NAME, NULL, reason});
        assert_false(reply.failed);
        assert_int_equal(memmem(reply.data, reply.length, "because", 7) != NULL, last == 61);
    }
}

static struct host_name numbered(unsigned number) {
    struct host_name name;
    snprintf(name.text, sizeof name.text, "n%u.test", number);
    return name;
}

/* Among so many names, dozens meet at an address. */
TEST(no_two_remembered_names_share_a_stand_in) {
    static struct address addresses[STAND_INS_KEPT + 1];
    struct host_name name;
    for (unsigned i = 0; i < ARRAY_SIZE(addresses); i++) {
        name = numbered(i);
        addresses[i] = stand_in_assign(&name);
        assert_true(stand_in_is(&addresses[i]));
    }

    assert_false(stand_in_find(&addresses[0], &name));
    for (unsigned i = 1; i < ARRAY_SIZE(addresses); i++) {
        assert_true(stand_in_find(&addresses[i], &name));
        assert_string_equal(name.text, numbered(i).text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_repeats_the_question_and_adds_the_address),
        cmocka_unit_test(a_dot_or_a_nul_inside_a_label_cannot_pass_for_another_name),
        cmocka_unit_test(replies_are_ignored_and_odd_queries_are_faulted),
        cmocka_unit_test(the_longest_name_and_reason_fit_in_a_reply),
        cmocka_unit_test(no_two_remembered_names_share_a_stand_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
