#include "cli/verbs.h"

const struct verb account_verbs[] = {
    {0},
};
