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

/* By number if `name` is NULL. */
static bool find_entry(const char *name, uid_t uid, struct account *ret_account) {
    AUTO(fclose) FILE *file = open_database("/etc/passwd");
    struct passwd storage;
    struct passwd *entry = NULL;
    while (file && fgetpwent_r(file, &storage, line, sizeof line, &entry) == 0) {
        bool matches = name ? text_equal(entry->pw_name, name) : entry->pw_uid == uid;

        /* glibc reads the NIS markers "+" and "-" as entries with the ids of root. */
        bool is_marker = entry->pw_name[0] == '+' || entry->pw_name[0] == '-';
        if (matches && !is_marker && entry->pw_uid <= ID_MAX && entry->pw_gid <= ID_MAX) {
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

int account_find(const char *user, struct account *ret_account, struct error *error) {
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

void account_clear(struct account *account) {
    free(TAKE_POINTER(account->name));
    free(TAKE_POINTER(account->home));
    free(TAKE_POINTER(account->shell));
}
