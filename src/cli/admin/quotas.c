#include "cli/verbs.h"

const struct verb quota_verbs[] = {
    {0},
};
