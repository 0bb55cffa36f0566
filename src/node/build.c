#include "node/build.h"

int node_build(struct node *node __attribute__((unused)),
               const struct build_request *request __attribute__((unused)),
               struct build_result *ret_result __attribute__((unused)), struct error *error) {
    return error_set(error, ERROR_UNSUPPORTED, "this server cannot build templates yet");
}
