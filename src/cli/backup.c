#include "cli/verbs.h"

const struct verb backup_verbs[] = {
    {0},
};
