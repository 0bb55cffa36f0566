#include "model/release.h"

#include "base/json.h"
#include "base/text.h"

#define MANIFEST_FORMAT 1

int release_contents_encode(const struct release_contents *contents, char **ret_manifest,
                            struct error *error) {
    json_auto_t *manifest =
        json_pack("{s:i, s:s, s:o, s:s*}", "format", MANIFEST_FORMAT, "root", contents->root.text,
                  "config", image_config_to_json(&contents->config), "tenant",
                  *contents->tenant.text ? contents->tenant.text : NULL);
    AUTO_FREE char *text = manifest ? json_dumps(manifest, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    if (!text)
        return error_set(error, ERROR_INVALID, "the image's ENV, WORKDIR or USER is not UTF-8");
    if (strlen(text) > IMAGE_CONFIG_SIZE_MAX)
        return error_set(error, ERROR_INVALID,
                         "the image's variables and start commands are over %zu KiB in all",
                         IMAGE_CONFIG_SIZE_MAX / KIB);

    /* What could not be read back must not become a release. */
    AUTO(release_contents_clear) struct release_contents again = {0};
    TRY(release_contents_decode(manifest, &again, error));
    *ret_manifest = TAKE_POINTER(text);
    return 0;
}

int release_contents_decode(json_t *manifest, struct release_contents *ret_contents,
                            struct error *error) {
    *ret_contents = (struct release_contents){0};
    if (json_integer_value(json_object_get(manifest, "format")) != MANIFEST_FORMAT)
        return error_set(error, ERROR_UNSUPPORTED, "the release was built by a newer Berth");

    struct digest *root = &ret_contents->root;
    if (!json_copy_text(manifest, "root", root->text, sizeof root->text) ||
        !hex_is_valid(root->text, sizeof root->text - 1))
        return error_set(error, ERROR_INVALID, "the release names no disk");

    const char *tenant = json_string_value(json_object_get(manifest, "tenant"));
    if (tenant)
        TRY(organisation_id_parse(tenant, &ret_contents->tenant, error));

    struct place config = place_root(json_object_get(manifest, "config"), "image");
    return image_config_from_json(&config, &ret_contents->config, error);
}

void release_contents_clear(struct release_contents *contents) {
    image_config_clear(&contents->config);
}
