#include "../unit.h"

#include "base/text.h"
#include "http/sse_parser.h"

#define LIMIT 32

static int record(void *transcript, const struct sse_event *event, struct error *error) {
    if (text_equal(event->name, "refused"))
        return error_set(error, ERROR_CONFLICT, "refused");
    buffer_append_format(transcript, "<%s|%s|%s>", event->name, event->id ?: "-", event->data);
    return 0;
}

static int feed_in_pieces(const char *stream, size_t piece, struct buffer *transcript) {
    AUTO(sse_parser_clear) struct sse_parser parser = sse_parser_begin(LIMIT, record, transcript);
    for (size_t at = 0, length = strlen(stream); at < length; at += piece)
        TRY(sse_parser_feed(&parser, stream + at, MIN(piece, length - at), NULL));
    return 0;
}

/* However the stream is cut into pieces. */
static void expect(const char *stream, int result, const char *events) {
    for (size_t piece = 1; piece <= strlen(stream); piece++) {
        AUTO(buffer_clear) struct buffer transcript = BUFFER_WITH_LIMIT(KIB);
        assert_int_equal(feed_in_pieces(stream, piece, &transcript), result);
        assert_string_equal(buffer_text(&transcript), events);
    }
}

TEST(an_event_has_only_its_own_name_and_id) {
    expect("id: 7\nevent: stdout\ndata: a\n\ndata: b\n\n", 0, "<stdout|7|a><message|-|b>");
}

TEST(lines_may_end_in_any_of_three_ways) {
    expect("data: a\r\ndata: b\rdata: c\n\r\ndata: d\r\r", 0, "<message|-|a\nb\nc><message|-|d>");
}

TEST(only_one_space_after_the_colon_is_dropped) {
    expect("data:a\n\ndata:  b: c\n\ndata\n\n", 0, "<message|-|a><message|-| b: c><message|-|>");
}

TEST(comments_unknown_fields_and_events_without_data_are_passed_over) {
    expect(": keep-alive\n\nevent: empty\n\nretry: 1\ndatabase: x\ndata: a\n\n", 0,
           "<message|-|a>");
}

TEST(a_byte_order_mark_is_dropped_only_at_the_start) {
    expect("\357\273\277data: a\n\n\357\273\277data: b\n\n", 0, "<message|-|a>");
}

TEST(an_unfinished_event_is_not_delivered) {
    expect("id: 1\ndata: a\n\nid: 2\ndata: b\n", 0, "<message|1|a>");
}

TEST(a_line_and_an_event_are_bounded_but_a_stream_is_not) {
    expect(": a comment that goes on past the limit", -ERROR_TOO_LARGE, "");
    expect("data: 01234567890123456789\ndata: 01234567890123456789\n\n", -ERROR_TOO_LARGE, "");
    expect("data: 01234567890123456789\n\ndata: 01234567890123456789\n\n", 0,
           "<message|-|01234567890123456789><message|-|01234567890123456789>");
}

TEST(a_nul_is_refused) {
    AUTO(sse_parser_clear) struct sse_parser parser = sse_parser_begin(LIMIT, record, NULL);
    assert_int_equal(sse_parser_feed(&parser, "data: a\0b\n\n", 11, NULL), -ERROR_PROTOCOL);
}

TEST(a_failure_of_the_callback_stops_the_parser) {
    expect("data: a\n\nevent: refused\ndata: b\n\ndata: c\n\n", -ERROR_CONFLICT, "<message|-|a>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_has_only_its_own_name_and_id),
        cmocka_unit_test(lines_may_end_in_any_of_three_ways),
        cmocka_unit_test(only_one_space_after_the_colon_is_dropped),
        cmocka_unit_test(comments_unknown_fields_and_events_without_data_are_passed_over),
        cmocka_unit_test(a_byte_order_mark_is_dropped_only_at_the_start),
        cmocka_unit_test(an_unfinished_event_is_not_delivered),
        cmocka_unit_test(a_line_and_an_event_are_bounded_but_a_stream_is_not),
        cmocka_unit_test(a_nul_is_refused),
        cmocka_unit_test(a_failure_of_the_callback_stops_the_parser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
