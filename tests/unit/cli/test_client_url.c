#include "../unit.h"

#include "http/client_url.h"

static void expect_normalized(const char *url, const char *expected) {
    AUTO_FREE char *normal = NULL;
    assert_int_equal(client_url_normalize(url, &normal, NULL), 0);
    assert_string_equal(normal, expected);
}

TEST(loopback_and_https_are_accepted_in_one_spelling) {
    expect_normalized("http://127.0.0.1:8080/", "http://127.0.0.1:8080");
    expect_normalized("HTTP://localhost:1", "http://localhost:1");
    expect_normalized("http://127.9.9.9", "http://127.9.9.9");
    expect_normalized("http://[::1]:8080", "http://[::1]:8080");
    expect_normalized("https://berth.example/base//", "https://berth.example/base");
}

TEST(a_url_that_could_expose_a_token_or_swallow_a_path_is_refused) {
    static const char *const urls[] = {
        "http://192.0.2.1",
        "http://0.0.0.0",
        "http://[2001:db8::1]",
        "http://127.0.0.1.example",
        "http://localhost.example",
        "http://127.0.0.1@berth.example",
        "http://berth.example#@127.0.0.1",
        "https://user:password@berth.example",
        "http://127.0.0.1/?",
        "http://127.0.0.1/a b",
        "ftp://127.0.0.1",
        "file:///tmp/x",
        "127.0.0.1:8080",
        "",
    };
    for (size_t i = 0; i < ARRAY_SIZE(urls); i++) {
        AUTO_FREE char *normal = NULL;
        assert_int_equal(client_url_normalize(urls[i], &normal, NULL), -ERROR_INVALID);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loopback_and_https_are_accepted_in_one_spelling),
        cmocka_unit_test(a_url_that_could_expose_a_token_or_swallow_a_path_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
