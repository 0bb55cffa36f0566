#include "../unit.h"

#include "api/site.h"
#include "base/text.h"

DEFINE_AUTO_VALUE(struct site, site_clear)

TEST(a_worker_gives_the_urls_that_the_replica_would) {
    static const struct {
        const char *public_url, *domain, *origin, *authority;
        bool is_secure;
    } cases[] = {
        {NULL, NULL, "http://127.0.0.1:8081", "localhost:8081", false},
        {NULL, "ports.example", "https://[::]:443", "ports.example:443", true},
        {"https://d.example:7/under", "p.example", "http://10.0.0.1:1", "p.example:7", true},
        {"http://d.example", NULL, "https://10.0.0.1:1", "", false},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(site_clear) struct site replica = {.origin = text_duplicate(cases[i].origin)};
        AUTO(site_clear) struct site worker = {0};
        replica.has_tls = text_after(cases[i].origin, "https") != NULL;
        assert_int_equal(site_init(&replica, cases[i].public_url, cases[i].domain, NULL), 0);
        AUTO_FREE char *description = site_describe(&replica);
        assert_int_equal(site_init_described(&worker, description, NULL), 0);

        AUTO_FREE char *authority = site_port_authority(&worker);
        assert_string_equal(authority ?: "", cases[i].authority);
        assert_string_equal(worker.public_url, cases[i].public_url ?: "");
        assert_int_equal(site_is_secure(&worker), cases[i].is_secure);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_gives_the_urls_that_the_replica_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
