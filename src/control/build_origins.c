/* Turning what a stage starts from into blobs and a configuration. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "control/build_run.h"
#include "control/cluster/releases.h"
#include "control/pulls.h"
#include "node/releases.h"
#include "node/uploads.h"
#include "store/template_owners.h"

void resolved_origin_clear(struct resolved_origin *resolved) {
    release_contents_clear(&resolved->contents);
    text_list_clear(&resolved->shell);
    free(TAKE_POINTER(resolved->layers));
}

static int resolve_template(struct build_run *run, const char *name,
                            struct resolved_origin *resolved, struct error *error) {
    struct template_reference reference;
    struct template_release release;
    TRY(template_reference_parse(name, &reference, error));
    TRY(store_resolve_template(run->control->store, &reference, &release, error));
    build_log_add(&run->log, "template %s is sha256:%s", name, release.digest.text);
    TRY(cluster_fetch_release(run->control, &release, error));
    return node_read_release(run->control->node, &release, &resolved->contents, error);
}

/* The variables of the sandbox's create are left out: they are never shown again. */
static int resolve_snapshot(struct build_run *run, const struct snapshot_id *id,
                            struct resolved_origin *resolved, struct error *error) {
    struct snapshot snapshot;
    TRY(control_get_snapshot(run->control, id, &snapshot, error));
    TRY(snapshot_require_made(&snapshot, error));
    TRY(cluster_fetch_snapshot(run->control, id, error));
    TRY(node_read_release(run->control->node, &snapshot.release, &resolved->contents, error));
    resolved->contents.root = (struct digest){0};
    return 0;
}

static void take_image(struct build_run *run, struct image *image,
                       struct resolved_origin *resolved) {
    if (image->has_triggers)
        build_log_add(&run->log, "warning: the image's ONBUILD instructions are not run");

    struct image_config *config = &resolved->contents.config;
    const char *directory = image->working_directory;
    config->environment = TAKE_STRUCT(image->environment);
    config->user = TAKE_POINTER(image->user);
    resolved->shell = TAKE_STRUCT(image->shell);
    if (directory)
        config->directory = text_format("%s%s", *directory == '/' ? "" : "/", directory);

    resolved->layers = NEW_ARRAY(struct build_layer, image->layer_count);
    resolved->layer_count = image->layer_count;
    for (size_t i = 0; i < image->layer_count; i++)
        resolved->layers[i] =
            (struct build_layer){image->layers[i].digest, image->layers[i].diff_id};
}

static int resolve_layers(struct build_run *run, const struct recipe_origin *origin,
                          struct resolved_origin *resolved, struct error *error) {
    AUTO(image_clear) struct image image = {
        .layers = NEW_ARRAY(struct image_layer, origin->layer_count),
        .layer_count = origin->layer_count,
    };
    for (size_t i = 0; i < origin->layer_count; i++)
        image.layers[i].digest = origin->layers[i];

    AUTO(buffer_clear) struct buffer document = BUFFER_WITH_LIMIT(IMAGE_DOCUMENT_SIZE_MAX);
    TRY(error_wrap(node_read_upload(run->control->node, &origin->configuration, &document, error),
                   error, "reading the image's configuration"));
    TRY(image_configure(&image, &document, image_host_architecture(), error));
    take_image(run, &image, resolved);
    return 0;
}

static int admit_image(void *context, const struct image *image, struct error *error) {
    struct build_run *run = context;
    struct node *node = run->control->node;
    uint64_t missing = 0;
    for (size_t i = 0; i < image->layer_count; i++)
        if (!TRY(node_keep_upload(node, template_owner(), &image->layers[i].digest, NULL, error)))
            missing += image->layers[i].size;

    build_log_add(&run->log, "the image is sha256:%s, with %" PRIu64 " MiB to fetch",
                  image->digest.text, howmany(missing, MIB));
    return node_require_disk(node, missing, error);
}

static int has_layer(void *context, const struct digest *layer, struct error *error) {
    struct build_run *run = context;
    return node_keep_upload(run->control->node, template_owner(), layer, NULL, error);
}

/* A layer is kept like an upload, so that the next build need not fetch it. */
static int report_layer(void *context, const struct pull_progress *progress, struct error *error) {
    struct build_run *run = context;
    const struct image_layer *layer = &progress->image->layers[progress->layer];
    AUTO_FREE char *name = text_format("layer %zu/%zu (%.12s)", progress->layer + 1,
                                       progress->image->layer_count, layer->digest.text);
    if (progress->is_done) {
        build_log_add(&run->log, "%s: %s", name, progress->was_stored ? "already here" : "fetched");
        return node_grant_upload(run->control->node, template_owner(), &layer->digest, error);
    }

    if (progress->received > 0)
        build_log_add(&run->log, "%s: %" PRIu64 " of %" PRIu64 " MiB", name,
                      progress->received / MIB, howmany(layer->size, MIB));
    return node_require_disk(run->control->node, 0, error);
}

static int resolve_image(struct build_run *run, const char *name, struct resolved_origin *resolved,
                         struct error *error) {
    struct pull pull = {
        .blobs = node_blobs(run->control->node),
        .cancel_fd = run->cancel_fd,
        .admit = admit_image,
        .report = report_layer,
        .may_reuse = has_layer,
        .context = run,
    };
    TRY(image_reference_parse(name, &pull.reference, error));

    for (size_t i = 0; i < run->secrets.login_count; i++) {
        const struct registry_login *login = &run->secrets.logins[i];
        if (text_equal(login->registry, pull.reference.registry)) {
            pull.username = login->username;
            pull.password = login->password.text;
        }
    }

    AUTO(image_clear) struct image image = {0};
    struct image_reference_text whole = image_reference_format(&pull.reference);
    build_log_add(&run->log, "pulling %s", whole.text);
    TRY(control_pull_image(run->control, &pull, &image, error));
    take_image(run, &image, resolved);
    return 0;
}

int origin_resolve(struct build_run *run, const struct recipe_origin *origin,
                   struct resolved_origin *resolved, struct error *error) {
    switch (origin->kind) {
    case ORIGIN_TEMPLATE:
        return resolve_template(run, origin->reference, resolved, error);
    case ORIGIN_IMAGE:
        return resolve_image(run, origin->reference, resolved, error);
    case ORIGIN_LAYERS:
        return resolve_layers(run, origin, resolved, error);
    case ORIGIN_SNAPSHOT:
        return resolve_snapshot(run, &origin->snapshot, resolved, error);
    case ORIGIN_SCRATCH:
    case ORIGIN_STAGE:
        break;
    }
    return 0;
}
