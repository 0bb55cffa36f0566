#include "../unit.h"

#include <sys/mman.h>

#include "base/text.h"
#include "cli/text/user_json.h"

struct content {
    const char *bytes;
    size_t length;
};
#define CONTENT(literal) {literal, sizeof(literal) - 1}

static int read_content(struct content content, json_t **ret_object, struct error *error) {
    AUTO_CLOSE int fd = memfd_create("content", 0);
    assert_int_equal(write(fd, content.bytes, content.length), content.length);
    AUTO_FREE char *path = text_format("/proc/self/fd/%d", fd);
    return user_json_read(path, ret_object, error);
}

TEST(a_file_reads_the_same_however_it_was_saved) {
    static const struct content contents[] = {
        CONTENT("{\"é\":1}"),
        CONTENT(UTF8_BYTE_ORDER_MARK "{\r\n\t\"é\" : 1\r\n}\r\n"),
        CONTENT("\xff\xfe{\0\"\0\xe9\0\"\0:\0001\0}\0"),
        CONTENT("\xfe\xff\0{\0\"\0\xe9\0\"\0:\0001\0}"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(contents); i++) {
        json_auto_t *object = NULL;
        assert_int_equal(read_content(contents[i], &object, NULL), 0);
        assert_int_equal(json_integer_value(json_object_get(object, "é")), 1);
    }
}

TEST(a_file_that_cannot_be_read_is_told_why_and_where) {
    static const struct {
        struct content content;
        const char *message;
    } cases[] = {
        {CONTENT("{\r\n \"a\": 1,\r\n}"), "line 3, column 1: string or '}' expected"},
        {CONTENT("{\"a\": 1,\n\"a\": 2}"), "line 2, column 3: duplicate"},
        {CONTENT("{\"\xe9\": 1}"), "save it as UTF-8"},
        {CONTENT("{\0}\0"), "has a NUL character"},
        {CONTENT("\xff\xfe{\0}"), "is not at byte 5"},
        {CONTENT("\xff\xfe"), "line 1"},
        {CONTENT(""), "line 1"},
        {CONTENT("[]"), "must hold an object"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        json_auto_t *object = NULL;
        struct error error = {0};
        assert_int_equal(read_content(cases[i].content, &object, &error), -ERROR_INVALID);
        assert_non_null(strstr(error.message, cases[i].message));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_file_that_cannot_be_read_is_told_why_and_where),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
