#include <string.h>

#include "../unit.h"
#include "agent/options.h"

TEST(options_are_found_among_the_kernels_own) {
    char line[] = "quiet berth.channel=serial  root=/dev/x berth.root=/dev/vda berth.new=1 "
                  "berth.disk=/dev/vdb berth.modules=/dev/vdc\n";
    struct options options;
    assert_int_equal(options_parse(line, &options, NULL), 0);
    assert_string_equal(options.channel, "serial");
    assert_string_equal(options.root, "/dev/vda");
    assert_string_equal(options.disk, "/dev/vdb");
    assert_string_equal(options.modules, "/dev/vdc");
    assert_null(options.address);
}

TEST(a_missing_option_is_named) {
    char line[] = "berth.channel=vsock berth.root=/dev/vda berth.modules=/dev/vdc";
    struct options options;
    struct error error;
    assert_int_equal(options_parse(line, &options, &error), -ERROR_INVALID);
    assert_non_null(strstr(error.message, "berth.disk"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_are_found_among_the_kernels_own),
        cmocka_unit_test(a_missing_option_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
