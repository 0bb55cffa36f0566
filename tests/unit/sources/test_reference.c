#include "../unit.h"

#include "base/text.h"
#include "oci/reference.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(short_names_are_completed_as_docker_does) {
    static const char *const cases[][2] = {
        {"python", "docker.io/library/python:latest"},
        {"python:3.13-slim", "docker.io/library/python:3.13-slim"},
        {"me/a__b--c.d", "docker.io/me/a__b--c.d:latest"},
        {"index.docker.io/python", "docker.io/library/python:latest"},
        {"localhost:5000", "docker.io/library/localhost:5000"},
        {"localhost/app", "localhost/app:latest"},
        {"Hub.Test:5000/a/b:V1", "hub.test:5000/a/b:V1"},
        {"[::1]:5000/app", "[::1]:5000/app:latest"},
        {"a.test/app@sha256:" HEX, "a.test/app@sha256:" HEX},
        {"a.test/app:v@sha256:" HEX, "a.test/app:v@sha256:" HEX},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct image_reference reference;
        assert_int_equal(image_reference_parse(cases[i][0], &reference, NULL), 0);
        assert_string_equal(image_reference_format(&reference).text, cases[i][1]);
    }
}

TEST(what_could_change_a_url_is_refused) {
    static const char *const cases[][2] = {
        {"", "its name"},
        {"Python", "lowercase"},
        {"a.test/../v2", "its name"},
        {"a.test/a//b", "its name"},
        {"a.test/a?b", "its name"},
        {"a.test/a-", "its name"},
        {"a.test#b/c", "its registry"},
        {"a.test:0/c", "its registry"},
        {"[::1/c", "its registry"},
        {"app:", "its tag"},
        {"app:a b", "its tag"},
        {"app@sha256:abc", "64 lowercase"},
        {"https://a.test/app", "scheme"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error error;
        assert_int_equal(image_reference_parse(cases[i][0], &(struct image_reference){0}, &error),
                         -ERROR_INVALID);
        assert_non_null(strstr(error.message, cases[i][1]));
    }
}

TEST(a_password_in_a_name_is_not_repeated) {
    struct error error;
    assert_int_equal(
        image_reference_parse("me:sesame@a.test/app", &(struct image_reference){0}, &error),
        -ERROR_INVALID);
    assert_null(strstr(error.message, "sesame"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_names_are_completed_as_docker_does),
        cmocka_unit_test(what_could_change_a_url_is_refused),
        cmocka_unit_test(a_password_in_a_name_is_not_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
