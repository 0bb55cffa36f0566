#include <sys/stat.h>

#include "core/scratch.h"
#include "secret/key.h"
#include "unit.h"

#define KEY_FILE KEYS_FOLDER "/installation.key"

TEST(the_key_is_made_once_and_for_its_owner_alone) {
    struct key first;
    struct key second;
    assert_int_equal(key_open(*state, &first, NULL), 0);
    assert_int_equal(key_open(*state, &second, NULL), 0);
    assert_memory_equal(&first, &second, sizeof first);

    AUTO_FREE char *path = text_format("%s/" KEY_FILE, (char *)*state);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);

    assert_int_equal(unlink(path), 0);
    assert_int_equal(key_open(*state, &second, NULL), 0);
    assert_memory_not_equal(&first, &second, sizeof first);
}

TEST(a_key_that_is_exposed_damaged_or_away_is_refused_and_not_replaced) {
    struct key key;
    struct error error;
    AUTO_FREE char *path = text_format("%s/" KEY_FILE, (char *)*state);
    assert_int_equal(key_open(*state, &key, NULL), 0);

    assert_int_equal(chmod(path, 0640), 0);
    assert_int_equal(key_open(*state, &key, &error), -ERROR_FORBIDDEN);
    assert_non_null(strstr(error.message, "chmod 600"));

    assert_int_equal(chmod(path, 0600), 0);
    assert_int_equal(truncate(path, 0), 0);
    assert_int_equal(key_open(*state, &key, &error), -ERROR_INVALID);
    assert_non_null(strstr(error.message, path));

    assert_int_equal(unlink(path), 0);
    assert_int_equal(symlink("unmounted", path), 0);
    assert_true(key_open(*state, &key, &error) < 0);
    assert_int_equal(error.system_errno, ENOENT);
}

TEST(a_sealed_value_opens_only_unchanged_under_its_key_and_for_its_owner) {
    struct key key = {{1}};
    AUTO_FREE char *sealed = key_seal(&key, "owner", "a value");
    AUTO_FREE char *again = key_seal(&key, "owner", "a value");
    assert_string_not_equal(sealed, again);

    AUTO(secret_clear) struct secret opened = {0};
    struct key other = key_derive(&key, "another purpose");
    assert_false(key_unseal(&other, "owner", sealed, &opened));
    assert_false(key_unseal(&key, "another owner", sealed, &opened));
    assert_false(key_unseal(&key, "owner", "", &opened));

    /* The last group of digits has bits to spare. */
    for (size_t i = 0; i < strlen(sealed) - 4; i++) {
        AUTO_FREE char *changed = text_duplicate(sealed);
        changed[i] = changed[i] == 'A' ? 'B' : 'A';
        assert_false(key_unseal(&key, "owner", changed, &opened));
    }

    assert_true(key_unseal(&key, "owner", sealed, &opened));
    assert_string_equal(opened.text, "a value");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_key_is_made_once_and_for_its_owner_alone),
        SCRATCH_TEST(a_key_that_is_exposed_damaged_or_away_is_refused_and_not_replaced),
        cmocka_unit_test(a_sealed_value_opens_only_unchanged_under_its_key_and_for_its_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
