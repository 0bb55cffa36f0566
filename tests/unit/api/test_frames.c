#include "../unit.h"

#include <string.h>

#include "api/space/frames.h"

#define FRAMES(name)                                                                     \
    AUTO(sse_writer_clear) struct sse_writer writer = {.batch = BUFFER_WITH_LIMIT(MIB)}; \
    struct frames name = {.writer = &writer, .process_id = "p"}

static void expect_in_batch(const struct frames *frames, const char *text) {
    if (!strstr(buffer_text(&frames->writer->batch), text))
        fail_msg("expected %s in %s", text, buffer_text(&frames->writer->batch));
}

TEST(a_session_may_read_a_process_with_another_id) {
    FRAMES(frames);
    frames_add_attached(&frames, &(struct session_id){"s"}, NULL);
    frames_add_process_started(&frames, 7);

    expect_in_batch(&frames, "\"session_id\":\"s\"");
    expect_in_batch(&frames, "\"process_id\":\"p\",\"pid\":7");
}

TEST(an_id_leads_to_the_byte_after_its_chunk) {
    FRAMES(frames);
    const struct wire_chunk chunks[] = {
        {STREAM_STDOUT, {(const uint8_t *)"a\n", 2}},
        {STREAM_STDERR, {(const uint8_t *)"\xff", 1}},
    };
    frames_add_output(&frames,
                      &(struct wire_output){.offset = 10, .sequence = 4, .chunks = {chunks, 2}});

    assert_string_equal(buffer_text(&writer.batch),
                        "id: 24\nevent: stdout\n"
                        "data: {\"type\":\"stdout\",\"seq\":4,\"data_base64\":\"YQo=\"}\n\n"
                        "id: 26\nevent: stderr\n"
                        "data: {\"type\":\"stderr\",\"seq\":5,\"data_base64\":\"/w==\"}\n\n");
    assert_int_equal(frames_offset_after(26), 13);
}

TEST(a_gap_is_announced_and_remembered_at_the_exit) {
    FRAMES(frames);
    frames_add_output(&frames, &(struct wire_output){.gap = GAP_OUT_OF_WINDOW, .offset = 50});
    frames_add_output(&frames, &(struct wire_output){.status = {.state = PROCESS_EXITED}});

    expect_in_batch(&frames, "id: 101\nevent: resync_required\n");
    expect_in_batch(&frames, "\"output_truncated\":true");
    expect_in_batch(&frames, "\"reason\":\"backend_closed\"");
    assert_int_equal(frames_offset_after(101), 50);
}

TEST(a_replay_from_the_start_is_not_truncated) {
    FRAMES(frames);
    frames_add_output(&frames, &(struct wire_output){.gap = GAP_NOT_A_BOUNDARY,
                                                     .status = {.state = PROCESS_OUT_OF_MEMORY}});

    expect_in_batch(&frames, "cursor_replay_unavailable");
    expect_in_batch(&frames, "\"status\":\"signaled\",\"exit_code\":137,"
                             "\"reason\":\"out_of_memory\",\"output_truncated\":false");
}

TEST(a_failure_is_an_error_and_then_closed) {
    FRAMES(frames);
    struct error failure;
    error_fill(&failure, ERROR_NOT_FOUND, 0, "gone");
    frames_add_failure(&frames, &failure);

    assert_string_equal(buffer_text(&writer.batch),
                        "event: error\ndata: {\"type\":\"error\",\"code\":\"session_not_found\","
                        "\"message\":\"gone\",\"retryable\":false}\n\n"
                        "event: closed\ndata: {\"type\":\"closed\",\"reason\":\"error\"}\n\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_session_may_read_a_process_with_another_id),
        cmocka_unit_test(an_id_leads_to_the_byte_after_its_chunk),
        cmocka_unit_test(a_gap_is_announced_and_remembered_at_the_exit),
        cmocka_unit_test(a_replay_from_the_start_is_not_truncated),
        cmocka_unit_test(a_failure_is_an_error_and_then_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
