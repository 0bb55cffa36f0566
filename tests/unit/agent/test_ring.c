#include "../unit.h"
#include "agent/ring.h"

DEFINE_AUTO_VALUE(struct ring, ring_drop_all)

static struct wire_chunk chunks[WIRE_OUTPUT_CHUNKS_MAX];
static struct wire_output output;

static uint8_t byte_at(uint64_t offset) {
    return (uint8_t)(offset % 251);
}

/* Each byte follows from its offset, so that any reply can be checked by itself. */
static void append(struct ring *ring, enum output_stream stream, size_t length) {
    struct chunk *chunk = chunk_new(stream, length);
    for (size_t i = 0; i < length; i++)
        chunk->data[i] = byte_at(ring->end + i);
    ring_append(ring, chunk);
}

static void append_many(struct ring *ring, size_t count, size_t length) {
    for (size_t i = 0; i < count; i++)
        append(ring, STREAM_STDOUT, length);
}

static bool read_from(const struct ring *ring, uint64_t offset) {
    return ring_read(ring, offset, chunks, &output);
}

/* Checks the content of the last read, and returns the offset after it. */
static uint64_t check_content(void) {
    uint64_t offset = output.offset;
    for (size_t i = 0; i < output.chunks.count; i++)
        for (size_t j = 0; j < chunks[i].data.length; j++)
            assert_int_equal(chunks[i].data.data[j], byte_at(offset++));
    return offset;
}

static void expect_read(enum output_gap gap, uint64_t offset, uint64_t sequence, size_t count) {
    assert_int_equal(output.gap, gap);
    assert_int_equal(output.offset, offset);
    assert_int_equal(output.sequence, sequence);
    assert_int_equal(output.chunks.count, count);
    check_content();
}

TEST(an_empty_ring_is_read_to_its_end_at_once) {
    AUTO(ring_drop_all) struct ring ring = {0};
    assert_true(read_from(&ring, 0));
    expect_read(GAP_NONE, 0, 1, 0);
    assert_int_equal(ring_cost(&ring), 0);
    assert_int_equal(ring_cost_from(&ring, 0), 0);
}

TEST(offsets_count_both_streams) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append(&ring, STREAM_STDOUT, 3);
    append(&ring, STREAM_STDERR, 5);
    append(&ring, STREAM_STDOUT, 7);

    assert_true(read_from(&ring, 3));
    expect_read(GAP_NONE, 3, 2, 2);
    assert_int_equal(chunks[0].stream, STREAM_STDERR);
    assert_int_equal(chunks[1].stream, STREAM_STDOUT);

    assert_true(read_from(&ring, 15));
    expect_read(GAP_NONE, 15, 4, 0);
}

TEST(a_chunk_stays_as_it_was_when_more_arrives) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append(&ring, STREAM_STDOUT, 3);
    read_from(&ring, 0);
    struct wire_bytes before = chunks[0].data;

    append_many(&ring, 100, 1);
    read_from(&ring, 0);
    assert_ptr_equal(chunks[0].data.data, before.data);
    assert_int_equal(chunks[0].data.length, 3);
}

TEST(a_chunk_can_be_shortened_and_an_empty_one_takes_no_number) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append(&ring, STREAM_STDOUT, 0);
    struct chunk *chunk = chunk_new(STREAM_STDOUT, 10);
    chunk->data[0] = byte_at(0);
    chunk->length = 1;
    ring_append(&ring, chunk);

    assert_true(read_from(&ring, 1));
    expect_read(GAP_NONE, 1, 2, 0);
}

TEST(an_offset_inside_a_chunk_gives_a_gap_and_the_oldest) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append_many(&ring, 3, 10);
    read_from(&ring, 29);
    expect_read(GAP_NOT_A_BOUNDARY, 0, 1, 3);
}

TEST(an_offset_outside_the_window_gives_a_gap_and_the_oldest) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append_many(&ring, 5, 10);
    ring_trim(&ring, 2 * (10 + CHUNK_OVERHEAD), UINT64_MAX);

    const uint64_t offsets[] = {0, 20, 29, 51, UINT64_MAX};
    for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
        assert_true(read_from(&ring, offsets[i]));
        expect_read(GAP_OUT_OF_WINDOW, 30, 4, 2);
    }
}

TEST(a_read_stops_at_the_limit_on_bytes) {
    AUTO(ring_drop_all) struct ring ring = {0};
    const size_t fitting = WIRE_OUTPUT_BYTES_MAX / CHUNK_SIZE_MAX;
    append_many(&ring, fitting, CHUNK_SIZE_MAX);
    assert_true(read_from(&ring, 0));

    append(&ring, STREAM_STDOUT, 1);
    assert_false(read_from(&ring, 0));
    expect_read(GAP_NONE, 0, 1, fitting);
}

TEST(a_read_stops_at_the_limit_on_chunks) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append_many(&ring, WIRE_OUTPUT_CHUNKS_MAX + 1, 1);
    assert_false(read_from(&ring, 0));
    expect_read(GAP_NONE, 0, 1, WIRE_OUTPUT_CHUNKS_MAX);
    assert_true(read_from(&ring, 1));
}

TEST(the_largest_read_is_a_valid_message) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append_many(&ring, 2 * WIRE_OUTPUT_CHUNKS_MAX, WIRE_OUTPUT_BYTES_MAX / WIRE_OUTPUT_CHUNKS_MAX);
    read_from(&ring, 0);

    AUTO(buffer_clear) struct buffer sent = BUFFER_WITH_LIMIT(FRAME_SIZE_MAX);
    message_append(&sent, 1, &(struct message){MESSAGE_OUTPUT, .output = output});
    assert_false(sent.failed);

    struct frame frame;
    size_t used = 0;
    AUTO(message_clear) struct message received = {0};
    assert_int_equal(frame_parse(sent.data, sent.length, &frame, &used, NULL), 1);
    assert_int_equal(message_decode(&frame, &received, NULL), 0);
}

TEST(cost_counts_every_chunk_that_a_reader_still_needs) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append_many(&ring, 4, 10);
    const size_t each = 10 + CHUNK_OVERHEAD;
    assert_int_equal(ring_cost(&ring), 4 * each);
    assert_int_equal(ring_cost_from(&ring, 10), 3 * each);
    assert_int_equal(ring_cost_from(&ring, 19), 3 * each);
    assert_int_equal(ring_cost_from(&ring, 40), 0);
    assert_int_equal(ring_cost_from(&ring, UINT64_MAX), 0);

    ring_trim(&ring, 2 * each, UINT64_MAX);
    assert_int_equal(ring_cost_from(&ring, 0), 2 * each);
}

TEST(trimming_spares_what_a_reader_has_not_had) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append_many(&ring, 4, 10);
    ring_trim(&ring, 0, 0);
    assert_int_equal(ring.start, 0);
    ring_trim(&ring, 0, 19);
    assert_int_equal(ring.start, 10);
    ring_trim(&ring, 0, 20);
    assert_int_equal(ring.start, 20);
}

TEST(single_bytes_are_bounded_by_their_overhead) {
    AUTO(ring_drop_all) struct ring ring = {0};
    for (size_t i = 0; i < 100000; i++) {
        append(&ring, STREAM_STDOUT, 1);
        ring_trim(&ring, MIB, UINT64_MAX);
    }
    assert_int_equal(ring.count, MIB / (1 + CHUNK_OVERHEAD));

    ring_trim(&ring, KIB, UINT64_MAX);
    assert_true(ring.slot_count <= 4 * ring.count);
}

TEST(offsets_and_numbers_carry_on_after_everything_is_dropped) {
    AUTO(ring_drop_all) struct ring ring = {0};
    append_many(&ring, 3, 10);
    ring_drop_all(&ring);
    assert_null(ring.slots);

    assert_true(read_from(&ring, 0));
    expect_read(GAP_OUT_OF_WINDOW, 30, 4, 0);
    append(&ring, STREAM_STDOUT, 1);
    assert_true(read_from(&ring, 30));
    expect_read(GAP_NONE, 30, 4, 1);
}

TEST(a_holding_reader_gets_every_byte_once_however_the_ring_is_resized) {
    AUTO(ring_drop_all) struct ring ring = {0};
    uint64_t offset = 0;
    uint64_t sequence = 1;
    uint32_t dice = 1;

    for (size_t round = 0; round < 5000; round++) {
        dice = dice * 1664525 + 1013904223;
        append_many(&ring, dice >> 28, 1 + (dice >> 8) % 300);
        ring_trim(&ring, (dice >> 4) % (32 * KIB), offset);
        if ((dice >> 20) % 8 != 0)
            continue;

        read_from(&ring, offset);
        assert_int_equal(output.gap, GAP_NONE);
        assert_int_equal(output.sequence, sequence);
        offset = check_content();
        sequence += output.chunks.count;
    }
    assert_true(ring.dropped > 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_ring_is_read_to_its_end_at_once),
        cmocka_unit_test(offsets_count_both_streams),
        cmocka_unit_test(a_chunk_stays_as_it_was_when_more_arrives),
        cmocka_unit_test(a_chunk_can_be_shortened_and_an_empty_one_takes_no_number),
        cmocka_unit_test(an_offset_inside_a_chunk_gives_a_gap_and_the_oldest),
        cmocka_unit_test(an_offset_outside_the_window_gives_a_gap_and_the_oldest),
        cmocka_unit_test(a_read_stops_at_the_limit_on_bytes),
        cmocka_unit_test(a_read_stops_at_the_limit_on_chunks),
        cmocka_unit_test(the_largest_read_is_a_valid_message),
        cmocka_unit_test(cost_counts_every_chunk_that_a_reader_still_needs),
        cmocka_unit_test(trimming_spares_what_a_reader_has_not_had),
        cmocka_unit_test(single_bytes_are_bounded_by_their_overhead),
        cmocka_unit_test(offsets_and_numbers_carry_on_after_everything_is_dropped),
        cmocka_unit_test(a_holding_reader_gets_every_byte_once_however_the_ring_is_resized),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
