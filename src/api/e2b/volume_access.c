#include "api/e2b/volume_access.h"

int e2b_volume_of(const struct api_call *call, struct volume_id *ret_id, struct error *error) {
    const char *text = api_call_parameter(call, 0);
    if (volume_id_parse(text, ret_id, NULL) < 0)
        return error_set(error, ERROR_NOT_FOUND, "there is no volume with the id \"%.64s\"", text);
    return 0;
}

struct digest e2b_volume_token(struct control *control, const struct volume_id *id) {
    return control_derive_token(control, "e2b volume", id->text);
}

int e2b_authorized_volume_of(const struct api_call *call, struct volume_id *ret_id,
                             struct error *error) {
    const char *given = NULL;
    TRY(e2b_volume_of(call, ret_id, error));
    TRY(header_bearer_token(call->request, &given, error));

    struct digest expected = digest_of_text(e2b_volume_token(call->control, ret_id).text);
    struct digest found = digest_of_text(given);
    if (!digest_equal(&expected, &found))
        return error_set(error, ERROR_UNAUTHORIZED, "the token is not this volume's");
    return 0;
}
