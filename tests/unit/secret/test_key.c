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

TEST(an_operator_s_key_is_read_as_it_is_saved_and_mounted) {
    const char *digits = "000102030405060708090A0B0C0D0E0F101112131415161718191a1b1c1d1e1f";
    AUTO_FREE char *saved = text_format(UTF8_BYTE_ORDER_MARK "%s\r\n", digits);
    AUTO_FREE char *path = text_format("%s/link", (char *)*state);
    AUTO_CLOSE int folder = directory_open(AT_FDCWD, *state, NULL);
    struct key key;
    struct error error;
    assert_true(key_read(path, &key, &error) < 0);
    assert_non_null(strstr(error.message, path));

    assert_int_equal(symlink("key", path), 0);
    assert_int_equal(file_replace(folder, "key", saved, strlen(saved), 0440, FILE_VOLATILE, NULL),
                     0);
    assert_int_equal(key_read(path, &key, NULL), 0);
    for (size_t i = 0; i < sizeof key.bytes; i++)
        assert_int_equal(key.bytes[i], i);

    assert_int_equal(chmod(path, 0644), 0);
    assert_int_equal(key_read(path, &key, NULL), -ERROR_FORBIDDEN);

    assert_int_equal(file_replace(folder, "key", digits, 63, 0600, FILE_VOLATILE, NULL), 0);
    assert_int_equal(key_read(path, &key, &error), -ERROR_INVALID);
    assert_non_null(strstr(error.message, "openssl rand"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_key_is_made_once_and_for_its_owner_alone),
        SCRATCH_TEST(a_key_that_is_exposed_damaged_or_away_is_refused_and_not_replaced),
        SCRATCH_TEST(an_operator_s_key_is_read_as_it_is_saved_and_mounted),
        cmocka_unit_test(a_sealed_value_opens_only_unchanged_under_its_key_and_for_its_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
