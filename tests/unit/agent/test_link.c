/* The link's output, over a transport that takes only so much. */
#include "../unit.h"
#include "agent/link.h"
#include "agent/transport.h"
#include "base/random.h"

#define WRITE_MAX (32 * KIB)

static struct buffer carried = {.limit = 4 * FRAME_SIZE_MAX};
static size_t allowance;

int transport_open(const char *kind __attribute__((unused)),
                   struct transport_callbacks callbacks __attribute__((unused)),
                   struct error *error __attribute__((unused))) {
    return 0;
}

size_t transport_read(void *ret_bytes __attribute__((unused)),
                      size_t length __attribute__((unused))) {
    return 0;
}

size_t transport_write(const void *bytes, size_t length) {
    length = MIN(length, allowance);
    length = MIN(length, WRITE_MAX);
    buffer_append(&carried, bytes, length);
    allowance -= length;
    return length;
}

static void expect_whole_after_stall_at(size_t position) {
    static uint8_t data[WIRE_TRANSFER_MAX];
    struct wire_chunk chunks[2 * LOANS_MAX + 4];
    for (size_t i = 0; i < ARRAY_SIZE(chunks); i++)
        chunks[i] = (struct wire_chunk){STREAM_STDOUT, {data + i, i % 2 ? i : LOAN_SIZE_MIN + i}};

    const struct message messages[] = {
        {.type = MESSAGE_DONE},
        {MESSAGE_STREAM_DATA, .stream_data = {{data, sizeof data}}},
        {MESSAGE_OUTPUT, .output = {.sequence = 1, .chunks = {chunks, ARRAY_SIZE(chunks)}}},
        {.type = MESSAGE_DONE},
    };
    AUTO(buffer_clear) struct buffer expected = BUFFER_WITH_LIMIT(carried.limit);
    buffer_reset(&carried);
    allowance = position;
    for (uint32_t i = 0; i < ARRAY_SIZE(messages); i++) {
        random_fill(data, sizeof data); /* the link must not count on what it was shown before */
        message_append(&expected, i, &messages[i]);
        link_send(i, &messages[i]);
    }
    assert_int_equal(link_flush(), position >= expected.length);

    allowance = SIZE_MAX;
    assert_true(link_flush());
    assert_int_equal(carried.length, expected.length);
    assert_memory_equal(carried.data, expected.data, expected.length);
}

TEST(large_data_arrives_whole_and_in_order_wherever_the_transport_stalls) {
    for (size_t i = 0; i < 48; i++) {
        expect_whole_after_stall_at(i);
        expect_whole_after_stall_at(WIRE_TRANSFER_MAX + i);
    }
    for (size_t at = WIRE_TRANSFER_MAX / 2; at < 2 * WIRE_TRANSFER_MAX; at += 10007)
        expect_whole_after_stall_at(at);
    expect_whole_after_stall_at(SIZE_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_data_arrives_whole_and_in_order_wherever_the_transport_stalls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
