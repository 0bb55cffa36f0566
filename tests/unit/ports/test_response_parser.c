#include "../unit.h"

#include "base/text.h"
#include "http/response_parser.h"

#define OK "HTTP/1.1 200 OK\r\n"

static struct response_parser parser;
static struct buffer body = {.limit = KIB};

/* Returns how many bytes were left over. */
static int feed(const char *text, size_t step) {
    response_parser_clear(&parser);
    response_parser_init(&parser, false);
    buffer_reset(&body);

    size_t left = strlen(text);
    while (left > 0 && !parser.complete) {
        size_t length = MIN(step, left);
        struct reader input = {.data = (const uint8_t *)text, .length = length};
        TRY(response_parser_feed(&parser, &input, &body, NULL));
        text += length - input.length;
        left -= length - input.length;
    }
    return (int)left;
}

TEST(a_response_reads_the_same_in_pieces_of_any_size) {
    static const char text[] = "HTTP/1.1 103 Early\r\nLink: x\r\n\r\n" OK "Empty:\r\nA: b c \r\n"
                               "Transfer-Encoding: chunked\r\n\r\n"
                               "2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nTrailing: z\r\n\r\nnext";

    for (size_t step = 1; step < sizeof text; step++) {
        assert_int_equal(feed(text, step), strlen("next"));
        assert_int_equal(parser.status, 200);
        assert_int_equal(parser.content_length, -1);
        assert_int_equal(parser.names.count, 3);
        assert_string_equal(parser.names.items[0], "Empty");
        assert_string_equal(parser.values.items[0], "");
        assert_string_equal(parser.values.items[1], "b c");
        assert_string_equal(buffer_text(&body), "hello");
    }
}

TEST(only_a_101_switches_protocols) {
    assert_int_equal(feed("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\nab", KIB),
                     2);
    assert_int_equal(parser.status, 101);

    assert_int_equal(feed(OK "Connection: upgrade\r\nUpgrade: h2\r\n\r\nab", KIB), 0);
    assert_int_equal(response_parser_finish(&parser, NULL), 0);
    assert_string_equal(buffer_text(&body), "ab");
}

TEST(a_close_ends_only_a_body_that_has_no_other_end) {
    static const char *const unfinished[] = {
        "",
        OK,
        OK "Content-Length: 3\r\n\r\nab",
        OK "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n",
    };
    for (size_t i = 0; i < ARRAY_SIZE(unfinished); i++) {
        assert_int_equal(feed(unfinished[i], KIB), 0);
        assert_int_equal(response_parser_finish(&parser, NULL), -ERROR_DISCONNECTED);
    }
}

TEST(a_coding_that_would_be_lost_is_refused) {
    assert_int_equal(feed(OK "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", KIB),
                     -ERROR_PROTOCOL);
}

TEST(a_head_cannot_go_on_for_ever) {
    static const char *const repeated[] = {"HTTP/1.1 100 Continue\r\n\r\n", "\r\n"};
    for (size_t i = 0; i < ARRAY_SIZE(repeated); i++) {
        AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(2 * RESPONSE_HEAD_SIZE_MAX);
        while (!text.failed)
            buffer_append_text(&text, repeated[i]);
        assert_int_equal(feed(buffer_text(&text), MIB), -ERROR_TOO_LARGE);
    }

    AUTO_FREE char *wide = text_format(OK "A: %0*d\r\n\r\n", (int)RESPONSE_HEAD_SIZE_MAX, 0);
    assert_int_equal(feed(wide, KIB), -ERROR_TOO_LARGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_response_reads_the_same_in_pieces_of_any_size),
        cmocka_unit_test(only_a_101_switches_protocols),
        cmocka_unit_test(a_close_ends_only_a_body_that_has_no_other_end),
        cmocka_unit_test(a_coding_that_would_be_lost_is_refused),
        cmocka_unit_test(a_head_cannot_go_on_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
