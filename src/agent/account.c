#include "agent/account.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>

#include "agent/image_file.h"
#include "base/text.h"

/* One more is the -1 that tells setresuid() to change nothing, and so to stay root. */
#define ID_MAX (UINT32_MAX - 1)

DEFINE_AUTO_POINTER(FILE, fclose)

/* A line that does not fit ends the search of its file. */
static char line[128 * KIB];

static FILE *open_database(const char *path) {
    size_t size = 0;
    AUTO_CLOSE int fd = image_file_open(path, O_RDONLY, &size, NULL);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (file)
        TAKE_FD(fd);
    return file;
}

static const char *text_or(const char *text, const char *fallback) {
    return text && *text ? text : fallback;
}

static void fill(struct account *account, const char *name, uid_t uid, gid_t gid, const char *home,
                 const char *shell) {
    account->uid = uid;
    account->gid = gid;
    account->groups[0] = gid;
    account->group_count = 1;
    account->name = text_duplicate(name);
    account->home = text_duplicate(text_or(home, "/"));
    account->shell = text_duplicate(text_or(shell, "/bin/sh"));
}

/* glibc reads the NIS markers "+" and "-" as entries with the ids of root. */
static bool names_an_entry(const char *name) {
    return name[0] != '+' && name[0] != '-';
}

/* By number if `name` is NULL. */
static bool find_entry(const char *name, uid_t uid, struct account *ret_account) {
    AUTO(fclose) FILE *file = open_database("/etc/passwd");
    struct passwd storage;
    struct passwd *entry = NULL;
    while (file && fgetpwent_r(file, &storage, line, sizeof line, &entry) == 0) {
        bool matches = name ? text_equal(entry->pw_name, name) : entry->pw_uid == uid;
        if (matches && names_an_entry(entry->pw_name) && entry->pw_uid <= ID_MAX &&
            entry->pw_gid <= ID_MAX) {
            fill(ret_account, entry->pw_name, entry->pw_uid, entry->pw_gid, entry->pw_dir,
                 entry->pw_shell);
            return true;
        }
    }
    return false;
}

static bool has_member(const struct group *group, const char *name) {
    for (char **member = group->gr_mem; member && *member; member++)
        if (text_equal(*member, name))
            return true;
    return false;
}

static void add_groups(struct account *account) {
    AUTO(fclose) FILE *file = open_database("/etc/group");
    struct group storage;
    struct group *entry = NULL;
    while (file && account->group_count < ACCOUNT_GROUPS_MAX &&
           fgetgrent_r(file, &storage, line, sizeof line, &entry) == 0)
        if (entry->gr_gid != account->gid && has_member(entry, account->name))
            account->groups[account->group_count++] = entry->gr_gid;
}

static int find_user(const char *user, struct account *ret_account, struct error *error) {
    uint64_t number = 0;
    bool is_number = text_to_unsigned(user, ID_MAX, &number);

    if (find_entry(is_number ? NULL : user, (uid_t)number, ret_account))
        add_groups(ret_account);
    else if (is_number || text_equal(user, "root"))
        fill(ret_account, number == 0 ? "root" : user, (uid_t)number, (gid_t)number, NULL, NULL);
    else
        return error_set_detail(error, ERROR_NOT_FOUND, "field", "user",
                                "there is no user \"%s\" in /etc/passwd", user);
    return 0;
}

static int find_group(const char *name, gid_t *ret_gid, struct error *error) {
    uint64_t number = 0;
    if (text_to_unsigned(name, ID_MAX, &number) || text_equal(name, "root")) {
        *ret_gid = (gid_t)number;
        return 0;
    }

    AUTO(fclose) FILE *file = open_database("/etc/group");
    struct group storage;
    struct group *entry = NULL;
    while (file && fgetgrent_r(file, &storage, line, sizeof line, &entry) == 0) {
        if (text_equal(entry->gr_name, name) && names_an_entry(name) && entry->gr_gid <= ID_MAX) {
            *ret_gid = entry->gr_gid;
            return 0;
        }
    }
    return error_set_detail(error, ERROR_NOT_FOUND, "field", "user",
                            "there is no group \"%s\" in /etc/group", name);
}

int account_find(const char *user, struct account *ret_account, struct error *error) {
    const char *colon = strchrnul(user, ':');
    AUTO_FREE char *name = text_from_bytes(user, (size_t)(colon - user));
    TRY(find_user(name, ret_account, error));
    if (!colon[0] || !colon[1])
        return 0;

    TRY(find_group(colon + 1, &ret_account->gid, error));
    ret_account->groups[0] = ret_account->gid;
    ret_account->group_count = 1;
    return 0;
}

void account_clear(struct account *account) {
    free(TAKE_POINTER(account->name));
    free(TAKE_POINTER(account->home));
    free(TAKE_POINTER(account->shell));
}
