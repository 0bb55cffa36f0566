#include "../unit.h"

#include "model/exposure.h"

#define UUID "01a2af05-cbaa-7000-8000-0123456789ab"

TEST(a_ports_host_name_is_read_as_clients_write_it) {
    const struct sandbox_id written = {"sbx_" UUID};
    AUTO_FREE char *formatted = port_host_format(&written, 80, "apps.test");
    assert_string_equal(formatted, "80-sbx-" UUID ".apps.test");

    const char *const hosts[] = {formatted, "80-sbx_" UUID ".apps.test:8090",
                                 "80-SBX-" UUID ".Apps.TEST"};
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
        struct sandbox_id id;
        uint16_t port = 0;
        assert_true(port_host_parse(hosts[i], "apps.test", &id, &port));
        assert_string_equal(id.text, written.text);
        assert_int_equal(port, 80);
    }
}

TEST(no_other_host_name_leads_to_a_port) {
    static const char *const hosts[] = {
        "",
        "apps.test",
        "[::1]:8090",
        "80-.apps.test",
        "80-sbx-" UUID,
        "0-sbx-" UUID ".apps.test",
        "65616-sbx-" UUID ".apps.test",
        "a.80-sbx-" UUID ".apps.test",
        "80-sbx-" UUID ".other.apps.test",
        "80-sbx-" UUID ".apps.test.other.test",
    };
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
        struct sandbox_id id;
        uint16_t port = 0;
        if (port_host_parse(hosts[i], "apps.test", &id, &port))
            fail_msg("\"%s\" was taken", hosts[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ports_host_name_is_read_as_clients_write_it),
        cmocka_unit_test(no_other_host_name_leads_to_a_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
