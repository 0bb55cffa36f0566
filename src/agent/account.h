/* Users, from the image's /etc/passwd and /etc/group. A static program has no NSS. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define ACCOUNT_GROUPS_MAX 256

struct account {
    uid_t uid;
    gid_t gid;
    gid_t groups[ACCOUNT_GROUPS_MAX]; /* with `gid` first */
    size_t group_count;
    char *name;
    char *home;
    char *shell;
};

/* `user` is a name or a number. A number, or "root", needs no entry: its group then has the same
 * number, and its home is "/". Any other unknown name is ERROR_NOT_FOUND. With ":" and a group's
 * name or number after it, that is the account's only group. It needs account_clear() either way.
 */
int account_find(const char *user, struct account *ret_account, struct error *error);

void account_clear(struct account *account);
DEFINE_AUTO_VALUE(struct account, account_clear)
