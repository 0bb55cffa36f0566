/* E2B's secrets are Berth's credential references that have a name. */
#pragma once

#include "control/credentials.h"

/* With a name and "}", it stands for that secret's value. */
#define E2B_SECRET_PLACEHOLDER "${e2b.secrets."

/* As control_find_credential(). E2B keeps names in lower case, so that form is tried too. */
int e2b_find_secret(struct control *control, const char *reference,
                    struct credential *ret_credential, char **ret_metadata, struct error *error);
