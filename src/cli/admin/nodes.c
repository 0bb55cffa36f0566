#include "cli/verbs.h"

const struct verb node_verbs[] = {
    {0},
};
