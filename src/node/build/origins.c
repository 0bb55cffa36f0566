#include <sys/stat.h>

#include "base/text.h"
#include "node/build/stage.h"
#include "node/disk.h"
#include "node/manifest.h"

/* What a builder's disks start from. Either path may be NULL. */
struct ingredients {
    char *image;
    char *snapshot_disk;
    bool is_ready; /* the image is all there is to it */
};

static void ingredients_clear(struct ingredients *ingredients) {
    free(ingredients->image);
    free(ingredients->snapshot_disk);
}
DEFINE_AUTO_VALUE(struct ingredients, ingredients_clear)

int input_open(const struct node *node, const struct digest *blob, struct error *error) {
    struct digest found;
    if (!blob_exists(&node->blobs, blob))
        return error_set(error, ERROR_PRECONDITION, "the blob %s has not been uploaded",
                         blob->text);
    TRY(digest_of_file(node->blobs.folder, blob->text, &found, error));
    if (!digest_equal(blob, &found))
        return error_set(error, ERROR_PRECONDITION,
                         "the blob %s is damaged; remove it from %s, and send it again", blob->text,
                         node->blobs.path);
    return file_open(node->blobs.folder, blob->text, O_RDONLY, error);
}

static int find_snapshot(const struct node *node, const struct snapshot_id *id,
                         struct ingredients *ingredients, struct error *error) {
    struct machine machine;
    AUTO(home_clear) struct home home = home_at(node, SNAPSHOTS_FOLDER, id->text);
    if (!file_exists(AT_FDCWD, home.path))
        return error_set(error, ERROR_NOT_FOUND, "there is no snapshot %s", id->text);
    TRY(manifest_check(home.path, error));
    TRY(manifest_read_machine(home.path, &machine, error));

    ingredients->image = blob_path(&node->blobs, &machine.root);
    ingredients->snapshot_disk = text_duplicate(home.disk);
    return 0;
}

static int find_ingredients(const struct build *build, const struct stage_plan *stage,
                            struct ingredients *ingredients, struct error *error) {
    const struct recipe_origin *origin = &stage->first->origin;
    if (origin->kind == ORIGIN_TEMPLATE)
        ingredients->image = blob_path(&build->node->blobs, &stage->origin->root);
    else if (cache_find(&build->cache, &stage->image_key))
        ingredients->image = cache_path(&build->cache, &stage->image_key);

    ingredients->is_ready = ingredients->image != NULL;
    if (!ingredients->is_ready && origin->kind == ORIGIN_SNAPSHOT)
        return find_snapshot(build->node, &origin->snapshot, ingredients, error);
    return 0;
}

static int add_size(const char *path, uint64_t *size, struct error *error) {
    struct stat status = {0};
    if (path && stat(path, &status) < 0)
        return error_system(error, "cannot examine %s", path);
    *size += roundup((uint64_t)status.st_size, MIB);
    return 0;
}

static int unpack_layer(struct builder *builder, const struct build_layer *layer,
                        struct error *error) {
    AUTO_CLOSE int input = TRY(input_open(builder->node, &layer->blob, error));
    struct wire_build job = {BUILD_LAYER, .digest = layer->blob.text,
                             .diff_id = layer->diff_id.text};
    return builder_run(builder, &job, (struct job_data){.input = &input}, error);
}

static int unpack_layers(struct builder *builder, const struct build_origin *origin,
                         struct error *error) {
    for (size_t i = 0; i < origin->layer_count; i++) {
        const struct build_layer *layer = &origin->layers[i];
        transcript_note(builder->transcript, "unpacking layer %zu of %zu (sha256:%.12s)", i + 1,
                        origin->layer_count, layer->blob.text);
        TRY(error_wrap(unpack_layer(builder, layer, error), error, "layer %zu (sha256:%.12s)",
                       i + 1, layer->blob.text));
    }
    return 0;
}

static int take_snapshot(struct builder *builder, const char *disk, struct error *error) {
    struct wire_build job = {
        BUILD_SNAPSHOT, .certificate = authority_identity(builder->node->authority)->certificate};
    transcript_note(builder->transcript, "taking the snapshot's files");
    TRY(builder_load(builder, &builder->work, disk, error));
    return builder_run(builder, &job, (struct job_data){0}, error);
}

static int make_image(struct build *build, const struct stage_plan *stage, struct builder *builder,
                      const char *snapshot_disk, struct error *error) {
    const struct image_config *config = stage->origin->config;
    TRY(snapshot_disk ? take_snapshot(builder, snapshot_disk, error)
                      : unpack_layers(builder, stage->origin, error));

    AUTO_CLOSE int image = TRY(cache_create(&build->cache, &stage->image_key, error));
    TRY(builder_save_image(builder, config ? config->directory : NULL, image, error));
    return cache_share(&build->cache, &stage->image_key, error);
}

int origin_load(struct build *build, const struct stage_plan *stage, struct builder *builder,
                struct error *error) {
    const char *place = stage->first->place;
    AUTO(ingredients_clear) struct ingredients ingredients = {0};
    TRY(error_wrap(find_ingredients(build, stage, &ingredients, error), error, "%s", place));

    /* The image may grow by all that the work disk can hold. */
    uint64_t snapshot_size = 0;
    TRY(add_size(ingredients.snapshot_disk, &snapshot_size, error));
    uint64_t work_size = MAX(build->plan.resources.disk_mib * MIB, snapshot_size);
    uint64_t image_size = work_size + (ingredients.image ? 0 : ROOT_DISK_MIB * MIB);
    TRY(add_size(ingredients.image, &image_size, error));

    transcript_note(&build->transcript, "starting a builder");
    TRY(builder_start(builder, build->plan.resources, image_size, work_size, error));
    TRY(ingredients.image ? builder_load(builder, &builder->image, ingredients.image, error)
                          : builder_empty_image(builder, error));
    if (ingredients.is_ready)
        return 0;
    return error_wrap(make_image(build, stage, builder, ingredients.snapshot_disk, error), error,
                      "%s", place);
}
