/* The names of users and groups, from the image's own files. A static program has no NSS. */
#pragma once

#include <sys/types.h>

/* Each gives printable text that lasts, or "" if the id has no name. */
const char *owner_user_name(uid_t uid);
const char *owner_group_name(gid_t gid);
