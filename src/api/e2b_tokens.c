#include "api/e2b_tokens.h"

struct digest e2b_token(struct control *control, enum e2b_token_kind kind,
                        const struct sandbox_id *id) {
    const char *purpose = kind == E2B_ENVD_TOKEN ? "e2b envd" : "e2b traffic";
    return control_derive_token(control, purpose, id->text);
}
