#include <sys/xattr.h>

#include "builder/trees.h"
#include "tool/build/fixtures.h"

static void mark(const char *path, const char *name, const char *value) {
    AUTO_FREE char *attribute = text_format("trusted.overlay.%s", name);
    assert_int_equal(setxattr(path, attribute, value, strlen(value), 0), 0);
}

TEST(an_upper_folder_is_merged_as_an_overlay_shows_it) {
    if (geteuid() != 0)
        skip();
    APPLY("a/in-a=1 a/inner/deep=1 a/x/in-x=1 b/in-b=1 gone/old=1 opaque/old=1 link>/b");

    /* a and b have changed places, a/inner has moved out first, and a/x has been renamed. */
    assert_int_equal(chdir("../outside"), 0);
    APPLY("a/ b/y/ moved/ opaque/new=2 link/new=2 one=2 two&one");
    mark("a", "redirect", "b");
    mark("b", "redirect", "/a");
    mark("b/y", "redirect", "x");
    mark("moved", "redirect", "/a/inner");
    mark("opaque", "opaque", "y");
    static const char *const whiteouts[] = {"gone", "b/inner", "b/x"};
    for (size_t i = 0; i < ARRAY_SIZE(whiteouts); i++)
        assert_int_equal(mknod(whiteouts[i], S_IFCHR, 0), 0);

    assert_int_equal(chdir("../root"), 0);
    MUST(upper_apply("../outside", NULL, &error));
    assert_int_equal(status_of("one").st_nlink, 2);
    assert_int_equal(unlink("two"), 0);
    assert_tree(".", "a/ a/in-b=1 b/ b/in-a=1 b/y/ b/y/in-x=1 link/ link/new=2 moved/ moved/deep=1 "
                     "one=2 opaque/ opaque/new=2");
}

TEST(a_scaffold_leaves_only_what_the_command_has_made) {
    APPLY("etc/resolv.conf>/run/resolve/stub etc/hosts=mine");
    struct scaffold scaffold = {0};
    static const char *const files[] = {"/etc/resolv.conf", "/etc/hosts", "/etc/hostname"};
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        AUTO_FREE char *real = NULL;
        MUST(scaffold_add(&scaffold, files[i], false, &real, &error));
        assert_true(S_ISREG(status_of(real).st_mode));
    }

    APPLY("run/made=1");
    MUST(scaffold_remove(&scaffold, &error));
    assert_tree(".", "etc/ etc/hosts=mine etc/resolv.conf>/run/resolve/stub run/ run/made=1");
}

TEST(the_authority_is_taken_out_of_wherever_it_was_put) {
    APPLY("etc/ssl/certs/ca-certificates.crt=firstOURSlast etc/ssl/certs/1234.0=OURS "
          "etc/ssl/certs/berth.pem>/usr/local/share/ca-certificates/berth.crt "
          "etc/ssl/certs/1234.1>berth.pem etc/ssl/certs/other.pem>x etc/sudoers.d/berth-trust=1 "
          "etc/machine-id=1 opt/certifi/cacert.pem=firstOURS opt/notes=OURS");
    MUST(fixtures_remove("OURS", &error));
    assert_tree("etc", "machine-id= ssl/ ssl/certs/ ssl/certs/ca-certificates.crt=firstlast "
                       "ssl/certs/other.pem>x sudoers.d/");
    assert_tree("opt", "certifi/ certifi/cacert.pem=first notes=OURS");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ROOT_TEST(an_upper_folder_is_merged_as_an_overlay_shows_it),
        ROOT_TEST(a_scaffold_leaves_only_what_the_command_has_made),
        ROOT_TEST(the_authority_is_taken_out_of_wherever_it_was_put),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_layer_tests() + run_copy_tests();
}
