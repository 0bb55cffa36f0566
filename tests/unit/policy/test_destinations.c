#include "policy/helpers.h"

TEST(every_spelling_of_a_name_has_one_form) {
    assert_string_equal(name_of("A.Test").text, "a.test");
    assert_string_equal(name_of("a.test.").text, "a.test");
    assert_string_equal(name_of("_sip.xn--bcher-kva.1.test").text, "_sip.xn--bcher-kva.1.test");
}

TEST(what_a_resolver_could_read_otherwise_is_no_name) {
    const char *bad[] = {"",
                         ".",
                         "test",
                         "test.",
                         "a.test..",
                         ".a.test",
                         "a..test",
                         "a.test ",
                         "a.test:443",
                         "a.test/",
                         "u@a.test",
                         "*.a.test",
                         "a\\.test",
                         "a%2etest",
                         "b\u00fccher.test",
                         "a\u3002test",
                         "a.test\r\n",
                         "192.0.2.1",
                         "192.0.513",
                         "1.0x7f",
                         "0X7F.0X1",
                         "1.0x",
                         "[::1]"};
    struct host_name name;
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        if (host_name_parse(bad[i], strlen(bad[i]), &name))
            fail_msg("\"%s\" was taken for a name", bad[i]);
    assert_false(host_name_parse("a.test\0.b.test", 14, &name));
}

TEST(names_and_labels_are_bounded) {
    struct host_name name;
    AUTO_FREE char *longest = text_format("%063d.%063d.%063d.%060da.", 0, 0, 0, 0);
    AUTO_FREE char *too_long = text_format("%063d.%063d.%063d.%061da", 0, 0, 0, 0);
    AUTO_FREE char *long_label = text_format("%064d.test", 0);
    assert_int_equal(strlen(name_of(longest).text), HOST_NAME_LENGTH_MAX);
    assert_false(host_name_parse(too_long, strlen(too_long), &name));
    assert_false(host_name_parse(long_label, strlen(long_label), &name));
}

TEST(a_wildcard_covers_any_depth_but_not_its_parent_or_a_lookalike) {
    const struct {
        const char *name;
        bool covered;
    } cases[] = {{"x.a.test", true}, {"x.y.a.test", true},       {"a.test", false},
                 {"xa.test", false}, {"x.a.test.b.test", false}, {"x.a.tests", false}};
    struct destination wildcard;
    assert_int_equal(destination_parse("*.A.test", &wildcard, NULL), 0);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct host_name name = name_of(cases[i].name);
        assert_int_equal(destination_covers_name(&wildcard, &name), cases[i].covered);
    }
}

TEST(a_range_holds_exactly_its_addresses) {
    const struct {
        const char *range;
        const char *address;
        bool held;
    } cases[] = {
        {"192.0.2.64/27", "192.0.2.64", true},
        {"192.0.2.64/27", "192.0.2.95", true},
        {"192.0.2.64/27", "192.0.2.63", false},
        {"192.0.2.64/27", "192.0.2.96", false},
        {"192.0.2.0/24", "::ffff:192.0.2.1", true},
        {"::ffff:192.0.2.0/120", "192.0.2.1", true},
        {"0.0.0.0/0", "203.0.113.1", true},
        {"0.0.0.0/0", "2001:db8::1", false},
        {"::/0", "2001:db8::1", true},
        {"::/0", "203.0.113.1", false},
        {"2001:db8::/127", "2001:db8::1", true},
        {"2001:db8::/128", "2001:db8::1", false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct address_range range;
        struct address address = address_of(cases[i].address);
        assert_true(address_range_parse(cases[i].range, &range));
        if (address_range_contains(&range, &address) != cases[i].held)
            fail_msg("%s and %s", cases[i].range, cases[i].address);
    }
}

TEST(an_address_passes_through_a_socket_address_unchanged) {
    const char *texts[] = {"192.0.2.1", "2001:db8::1"};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        struct address address = address_of(texts[i]);
        struct sockaddr_storage socket;
        uint16_t port = 0;
        address_to_socket(&address, 443, &socket);
        assert_int_equal(socket.ss_family, i == 0 ? AF_INET : AF_INET6);
        assert_true(address_from_socket((struct sockaddr *)&socket, &address, &port));
        assert_string_equal(address_format(&address).text, texts[i]);
        assert_int_equal(port, 443);
    }
}

TEST(the_short_form_is_read_and_written) {
    const char *cases[][2] = {
        {"A.test.", "a.test"},
        {"a.test:22", "a.test:22"},
        {"*.a.test:8443", "*.a.test:8443"},
        {"::ffff:192.0.2.1", "192.0.2.1"},
        {"192.0.2.7/24:80", "192.0.2.0/24:80"},
        {"2001:DB8::22", "2001:db8::22"},
        {"[2001:db8::/32]:22", "[2001:db8::/32]:22"},
    };
    struct destination destination;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(destination_parse(cases[i][0], &destination, NULL), 0);
        assert_string_equal(destination_format(&destination).text, cases[i][1]);
    }

    const char *bad[] = {"",
                         ":",
                         "[]:1",
                         "*",
                         "*.test",
                         "a.*.test",
                         "a.test:",
                         "a.test:0",
                         "a.test:65536",
                         "https://a.test",
                         "192.0.2.01",
                         "192.0.2.0/33",
                         "192.0.2.0/",
                         "::/129",
                         "fe80::1%eth0",
                         "3221225985"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        if (destination_parse(bad[i], &destination, NULL) != -ERROR_INVALID)
            fail_msg("\"%s\" was taken for a destination", bad[i]);
}

TEST(a_proxy_is_read_without_showing_its_password) {
    struct egress_proxy proxy;
    assert_int_equal(egress_proxy_parse("http://me:p%40ss@proxy:3128/", &proxy, NULL), 0);
    assert_string_equal(proxy.host, "proxy");
    assert_int_equal(proxy.port, 3128);
    assert_string_equal(proxy.authorization, "Basic bWU6cEBzcw==");
    assert_int_equal(egress_proxy_parse("http://[2001:db8::1]:80", &proxy, NULL), 0);
    assert_string_equal(proxy.host, "2001:db8::1");

    const char *bad[] = {"socks5://me:hunter2@proxy:1080", "http://me:hunter2@proxy",
                         "http://hunter2@proxy:1", "http://:80", "http://a b:80"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        struct error error;
        assert_int_equal(egress_proxy_parse(bad[i], &proxy, &error), -ERROR_INVALID);
        assert_null(strstr(error.message, "hunter2"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_name_has_one_form),
        cmocka_unit_test(what_a_resolver_could_read_otherwise_is_no_name),
        cmocka_unit_test(names_and_labels_are_bounded),
        cmocka_unit_test(a_wildcard_covers_any_depth_but_not_its_parent_or_a_lookalike),
        cmocka_unit_test(a_range_holds_exactly_its_addresses),
        cmocka_unit_test(an_address_passes_through_a_socket_address_unchanged),
        cmocka_unit_test(the_short_form_is_read_and_written),
        cmocka_unit_test(a_proxy_is_read_without_showing_its_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
