#include "cli/client/remote_volume.h"

const struct naming volume_naming = {"volume", "", "volume_id", "name", "volume ls"};

int remote_volume_list(struct remote *remote, json_t **ret_volumes, struct error *error) {
    json_auto_t *volumes = json_array();
    struct volume_id after = {{0}};
    for (unsigned pages = 0; pages < VOLUMES_MAX; pages++) {
        json_auto_t *page = NULL;
        TRY(remote_get(remote, &page, error, VOLUMES_ROUTE "%s%s", pages > 0 ? "?after=" : "",
                       after.text));
        if (json_array_extend(volumes, json_object_get(page, "volumes")) < 0)
            return error_set(error, ERROR_PROTOCOL, "the server's reply is not a page of volumes");
        if (volume_id_parse(remote_text(page, "next_after"), &after, NULL) < 0) {
            *ret_volumes = TAKE_POINTER(volumes);
            return 0;
        }
    }
    return error_set(error, ERROR_TOO_LARGE, VOLUMES_ROUTE " has over %d pages", VOLUMES_MAX);
}

int remote_volume_find(struct remote *remote, const char *text, struct volume_id *ret_id,
                       struct error *error) {
    if (volume_id_parse(text, ret_id, NULL) >= 0)
        return 0;

    json_auto_t *volumes = NULL;
    TRY(remote_volume_list(remote, &volumes, error));
    return names_match(&volume_naming, volumes, text, ret_id->text, error);
}
