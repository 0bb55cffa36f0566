#include "blob/checksum.h"
#include "core/scratch.h"
#include "unit.h"

/* Of a file of `size` bytes that holds `text` at `offset`, and holes or zeros elsewhere. */
static struct checksum sum_of(void **state, size_t size, bool sparse, const char *text,
                              off_t offset) {
    AUTO_FREE char *path = text_format("%s/file", (char *)*state);
    AUTO_CLOSE int fd = file_open(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, NULL);
    AUTO_FREE void *zeros = calloc(size, 1);
    assert_int_equal(sparse ? ftruncate(fd, (off_t)size) : file_write_at(fd, zeros, size, 0, NULL),
                     0);
    assert_int_equal(file_write_at(fd, text, strlen(text), offset, NULL), 0);

    struct checksum sum;
    assert_int_equal(checksum_of_file(AT_FDCWD, path, &sum, NULL), 0);
    return sum;
}

TEST(a_copy_that_fills_the_holes_has_the_same_checksum) {
    struct checksum sparse = sum_of(state, MIB + 100, true, "data", 300000);
    struct checksum filled = sum_of(state, MIB + 100, false, "data", 300000);
    assert_string_equal(sparse.text, filled.text);
}

TEST(a_changed_byte_a_moved_block_a_lost_block_and_another_length_all_show) {
    struct checksum whole = sum_of(state, MIB + 100, true, "data", 8192);
    const struct checksum others[] = {
        sum_of(state, MIB + 100, true, "date", 8192),
        sum_of(state, MIB + 100, true, "data", 12288),
        sum_of(state, MIB + 100, true, "", 8192),
        sum_of(state, MIB + 99, true, "data", 8192),
    };
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_string_not_equal(whole.text, others[i].text);
}

TEST(the_last_part_of_a_block_counts) {
    struct checksum one = sum_of(state, MIB + 100, true, "a", MIB + 99);
    struct checksum other = sum_of(state, MIB + 100, true, "b", MIB + 99);
    assert_string_not_equal(one.text, other.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_copy_that_fills_the_holes_has_the_same_checksum),
        SCRATCH_TEST(a_changed_byte_a_moved_block_a_lost_block_and_another_length_all_show),
        SCRATCH_TEST(the_last_part_of_a_block_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
