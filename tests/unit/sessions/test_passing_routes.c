/* Routes that pass any method and the rest of the path on. */
#include "../unit.h"

#include "api/router.h"
#include "base/text.h"

static const struct route routes[] = {
    {"GET", "/sessions/{id}/events", NULL, 0, 0},
    {ROUTE_ANY_METHOD, "/sessions/{id}/proxy" ROUTE_REST, NULL, 0, 0},
    {0},
};

TEST(the_rest_of_the_path_is_left_as_it_came) {
    static const char *const rests[] = {"", "/", "/a", "//a/../b%2F/", "/100%", "/%00", "/a:b"};

    for (size_t i = 0; i < ARRAY_SIZE(rests); i++) {
        AUTO_FREE char *path = text_format("/sessions/%%73/proxy%s", rests[i]);
        AUTO(route_match_clear) struct route_match match = {0};
        assert_int_equal(route_find(routes, "PROPFIND", path, &match, NULL), 0);

        assert_ptr_equal(match.route, &routes[1]);
        assert_int_equal(match.parameters.count, 1);
        assert_string_equal(match.parameters.items[0], "s");
        assert_string_equal(match.rest, rests[i]);
    }
}

TEST(other_paths_are_not_passed_on) {
    static const char *const paths[] = {
        "", "/sessions/s", "/sessions//proxy", "/sessions/s/proxy2", "/sessions/s/events/proxy",
    };

    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        AUTO(route_match_clear) struct route_match match = {0};
        assert_int_equal(route_find(routes, "GET", paths[i], &match, NULL), -ERROR_NOT_FOUND);
    }

    AUTO(route_match_clear) struct route_match match = {0};
    assert_int_equal(route_find(routes, "GET", "/sessions/s/events", &match, NULL), 0);
    assert_null(match.rest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rest_of_the_path_is_left_as_it_came),
        cmocka_unit_test(other_paths_are_not_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
