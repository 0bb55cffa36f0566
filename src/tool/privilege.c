/* Working for a user with root's powers. */
#include <linux/securebits.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "agent/account.h"
#include "base/text.h"
#include "tool/tool.h"

int privilege_lend(const char *user, const char *directory, struct error *error) {
    AUTO(account_clear) struct account account = {0};
    TRY(account_find(user, &account, error));

    AUTO_FREE char *base = text_format("%s/%s", *directory == '/' ? "" : account.home, directory);
    if (setenv("HOME", account.home, true) < 0 || setenv("BASE", base, true) < 0 ||
        prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) < 0)
        return error_system(error, "cannot work for the user \"%s\"", user);

    /* The kernel gives what is made to these ids, so no file is ever root's on its way to being the
     * user's. Each call returns the id from before it, and reports no failure. */
    setfsgid(account.gid);
    setfsuid(account.uid);
    if ((gid_t)setfsgid(account.gid) != account.gid || (uid_t)setfsuid(account.uid) != account.uid)
        return error_set(error, ERROR_FORBIDDEN, "cannot make files for the user \"%s\"", user);
    return 0;
}
