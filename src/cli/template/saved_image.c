#include "cli/template/saved_image.h"

#include "base/text.h"
#include "cli/template/image_files.h"
#include "oci/image.h"

#define BLOBS "blobs/sha256/"

struct reading {
    struct image_files *files;
    const char *wanted;
    struct piece configuration;
    json_t *layers; /* their digests */
};

static bool is_same_name(const char *name, const char *wanted) {
    struct image_reference a;
    struct image_reference b;
    return text_equal(name, wanted) ||
           (image_reference_parse(name, &a, NULL) >= 0 &&
            image_reference_parse(wanted, &b, NULL) >= 0 &&
            text_equal(image_reference_format(&a).text, image_reference_format(&b).text));
}

/* `names` has an array for each of `entries`. Gives the entries that are meant, which are several
 * only if they have the same names, and so differ by platform. */
static int choose(const json_t *entries, const json_t *names, const char *wanted, json_t *chosen,
                  struct error *error) {
    AUTO(buffer_clear) struct buffer all = BUFFER_WITH_LIMIT(ERROR_MESSAGE_SIZE / 2);
    bool are_several = false;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *own = json_array_get(names, i);
        bool is_wanted = !wanted;
        for (size_t j = 0; j < json_array_size(own); j++) {
            const char *name = json_string_value(json_array_get(own, j)) ?: "";
            is_wanted = is_wanted || is_same_name(name, wanted);
            buffer_append_format(&all, "%s%s", all.length ? ", " : "", name);
        }
        are_several = are_several || !json_equal(own, json_array_get(names, 0));
        if (is_wanted)
            json_array_append(chosen, json_array_get(entries, i));
    }

    if (!wanted && are_several)
        return error_set(error, ERROR_INVALID, "it has several images; choose with --image: %s",
                         buffer_text(&all));
    if (json_array_size(chosen) == 0 && all.length > 0)
        return error_set(error, ERROR_NOT_FOUND, "it has no image \"%s\", but %s", wanted,
                         buffer_text(&all));
    return json_array_size(chosen) > 0 ? 0
                                       : error_set(error, ERROR_NOT_FOUND, "it has no such image");
}

/* Where a file is named for its digest, that is checked. */
static int check_name(const char *name, const struct piece *piece, struct error *error) {
    const char *base = text_after(name, BLOBS) ?: name;
    AUTO_FREE char *claimed = text_from_bytes(base, strcspn(base, "."));
    if (hex_is_valid(claimed, sizeof piece->digest.text - 1) && !strstr(base, ".tar") &&
        !text_equal(claimed, piece->digest.text))
        return error_set(error, ERROR_PROTOCOL, "%s is damaged: it does not match its digest",
                         name);
    return 0;
}

static int add_layer(struct reading *reading, const char *name, size_t count, struct error *error) {
    struct piece piece;
    TRY(image_files_find(reading->files, name, &piece, error));
    TRY(check_name(name, &piece, error));

    json_array_append_new(reading->layers, json_string(piece.digest.text));
    AUTO_FREE char *label =
        text_format("layer %zu of %zu", json_array_size(reading->layers), count);
    uploads_add(reading->files->uploads, &piece, label);
    return 0;
}

static int read_docker_save(struct reading *reading, const json_t *entries, struct error *error) {
    json_auto_t *names = json_array();
    json_auto_t *chosen = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        json_t *tags = json_object_get(entry, "RepoTags");
        json_array_append_new(names, json_array_size(tags) > 0
                                         ? json_incref(tags)
                                         : json_pack("[s]", remote_text(entry, "Config")));
    }
    TRY(choose(entries, names, reading->wanted, chosen, error));

    const char *name = remote_text(json_array_get(chosen, 0), "Config");
    const json_t *layers = json_object_get(json_array_get(chosen, 0), "Layers");
    AUTO(buffer_clear) struct buffer configuration = BUFFER_WITH_LIMIT(IMAGE_DOCUMENT_SIZE_MAX);
    TRY(image_files_read(reading->files, name, &reading->configuration, &configuration, error));
    TRY(check_name(name, &reading->configuration, error));

    AUTO(image_clear) struct image image = {0};
    TRY(image_make_layers(&image, json_array_size(layers), error));
    TRY(image_configure(&image, &configuration, image_host_architecture(), error));
    for (size_t i = 0; i < image.layer_count; i++)
        TRY(add_layer(reading, json_string_value(json_array_get(layers, i)) ?: "",
                      image.layer_count, error));
    return 0;
}

static int read_blob(void *context, const struct image_part *part, bool is_manifest,
                     struct buffer *content, struct error *error) {
    struct reading *reading = context;
    AUTO_FREE char *name = text_format(BLOBS "%s", part->digest.text);
    struct piece manifest;
    return image_files_read(reading->files, name, is_manifest ? &manifest : &reading->configuration,
                            content, error);
}

/* One that has neither a name nor a platform to tell it from others goes by its digest. */
static json_t *names_in_layout(const json_t *entry) {
    const json_t *annotations = json_object_get(entry, "annotations");
    json_t *names = json_pack("[O*O*]", json_object_get(annotations, "io.containerd.image.name"),
                              json_object_get(annotations, "org.opencontainers.image.ref.name"));
    if (json_array_size(names) == 0 && !json_object_get(entry, "platform"))
        json_array_append(names, json_object_get(entry, "digest"));
    return names;
}

static int read_layout(struct reading *reading, const json_t *index, struct error *error) {
    const json_t *entries = json_object_get(index, "manifests");
    json_auto_t *names = json_array();
    json_auto_t *chosen = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++)
        json_array_append_new(names, names_in_layout(json_array_get(entries, i)));
    TRY(choose(entries, names, reading->wanted, chosen, error));

    json_auto_t *narrowed = json_pack("{s:i, s:O}", "schemaVersion", 2, "manifests", chosen);
    AUTO_FREE char *text = json_dumps(narrowed, JSON_COMPACT);
    AUTO(buffer_clear) struct buffer document = BUFFER_WITH_LIMIT(IMAGE_DOCUMENT_SIZE_MAX);
    buffer_append_text(&document, text ?: "");

    const struct image_source source = {read_blob, reading, image_host_architecture()};
    AUTO(image_clear) struct image image = {0};
    TRY(image_resolve(&source, &document, &image, error));
    for (size_t i = 0; i < image.layer_count; i++) {
        AUTO_FREE char *name = text_format(BLOBS "%s", image.layers[i].digest.text);
        TRY(add_layer(reading, name, image.layer_count, error));
    }
    return 0;
}

/* The newer `docker save` is a layout too, but its index may name platforms that it left out. */
static const struct {
    const char *contents;
    json_type type;
    int (*read)(struct reading *reading, const json_t *contents, struct error *error);
} forms[] = {
    {"manifest.json", JSON_ARRAY, read_docker_save},
    {"index.json", JSON_OBJECT, read_layout},
};

static int read_either(struct reading *reading, const char *path, struct error *error) {
    TRY(image_files_open(reading->files, path, error));
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        AUTO(buffer_clear) struct buffer text = BUFFER_WITH_LIMIT(IMAGE_DOCUMENT_SIZE_MAX);
        int result =
            image_files_read(reading->files, forms[i].contents, &(struct piece){0}, &text, error);
        if (result == -ERROR_NOT_FOUND)
            continue;
        TRY(result);

        json_auto_t *contents = json_loadb(buffer_text(&text), text.length, 0, NULL);
        if (!contents || json_typeof(contents) != forms[i].type)
            return error_set(error, ERROR_INVALID, "its %s is not a list of images",
                             forms[i].contents);
        return forms[i].read(reading, contents, error);
    }
    return error_set(error, ERROR_INVALID,
                     "it has neither index.json nor manifest.json, so it is not an OCI layout or "
                     "from \"docker save\"");
}

int saved_image_read(const char *path, const char *wanted, struct uploads *uploads,
                     json_t **ret_origin, struct error *error) {
    AUTO(image_files_close) struct image_files files = {.uploads = uploads, .folder = CONTEXT_NONE};
    json_auto_t *layers = json_array();
    struct reading reading = {.files = &files, .wanted = wanted, .layers = layers};
    TRY(error_wrap(read_either(&reading, path, error), error, "%s", path));

    uploads_add(uploads, &reading.configuration, "the image's configuration");
    *ret_origin = json_pack("{s:{s:s, s:O}}", "from_layers", "config_sha256",
                            reading.configuration.digest.text, "layer_sha256s", layers);
    return 0;
}
