#include "agent/walk.h"

#include <sys/xattr.h>

#include "agent/compare.h"
#include "agent/fixtures.h"
#include "agent/listing.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#define ALLOWANCE_MIN (4 * KIB)

/* A folder that the walk is in. */
struct level {
    struct level *parent;
    size_t depth;
    char *path; /* "" for the root */
    int now;    /* each is negative if that side has no such folder */
    int before;
    int upper; /* open only if the folder is aligned */
    struct listing listing;
    char last[NAME_MAX + 1]; /* the name that was last dealt with */
};

struct walk {
    struct layers layers;
    size_t allowance;
    struct level *level; /* the innermost; NULL until the first seek */
    char position[WIRE_DIFF_PATH_MAX + 1];

    /* The file in hand, which comes after the position. */
    char path[WIRE_DIFF_PATH_MAX + 1];
    struct specimen before;
    struct specimen now;
    struct comparison comparison;
};

static void level_free(struct level *level) {
    listing_clear(&level->listing);
    close_fd(&level->now);
    close_fd(&level->before);
    close_fd(&level->upper);
    free(level->path);
    free(level);
}
DEFINE_AUTO_POINTER(struct level, level_free)

static void leave(struct walk *walk) {
    struct level *level = walk->level;
    walk->level = level->parent;
    level_free(level);
}

struct walk *walk_new(const struct layers *layers, size_t allowance) {
    struct walk *walk = NEW(struct walk);
    walk->layers = *layers;
    walk->allowance = allowance;
    walk->comparison = COMPARISON_NONE;
    return walk;
}

void walk_free(struct walk *walk) {
    if (!walk)
        return;
    while (walk->level)
        leave(walk);
    comparison_clear(&walk->comparison);
    free(walk);
}

/* Leaves *ret_fd alone if there is no folder of that name. */
static int open_folder(int parent, const char *name, int *ret_fd, struct error *error) {
    if (parent < 0)
        return 0;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0)
        *ret_fd = fd;
    else if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
        return error_system(error, "cannot open the folder");
    return 0;
}

static bool has_attribute(int fd, const char *name) {
    return fgetxattr(fd, name, NULL, 0) >= 0;
}

static bool is_aligned(const struct level *level) {
    return level->upper >= 0 && level->before >= 0 &&
           !has_attribute(level->upper, "trusted.overlay.opaque") &&
           !has_attribute(level->upper, "trusted.overlay.redirect");
}

/* Half of what the folders above have left, so that any depth fits. */
static size_t next_allowance(const struct walk *walk) {
    size_t left = walk->allowance;
    for (const struct level *each = walk->level; each; each = each->parent)
        left -= MIN(each->listing.cost, left);
    return MAX(left / 2, ALLOWANCE_MIN);
}

static bool is_too_deep(const struct walk *walk) {
    return walk->level->depth + 1 >= WALK_DEPTH_MAX || strlen(walk->path) > WALK_FOLDER_PATH_MAX;
}

/* Enters the folder at walk->path, which is `name` within `outer`, and returns 1; or 0 if there is
 * none, or nothing in it can differ. */
static int enter_from(struct walk *walk, const struct layers *outer, const char *name,
                      struct error *error) {
    AUTO(level_free) struct level *level = NEW(struct level);
    level->now = level->before = level->upper = -1;
    TRY(open_folder(outer->merged, name, &level->now, error));
    TRY(open_folder(outer->template, name, &level->before, error));
    TRY(open_folder(outer->upper, name, &level->upper, error));

    bool untouched = outer->upper >= 0 && level->upper < 0 && level->now >= 0;
    if (untouched || (level->now < 0 && level->before < 0))
        return 0;

    if (is_aligned(level)) {
        level->listing = (struct listing){.folders = {level->upper, -1}};
    } else {
        level->listing = (struct listing){.folders = {level->now, level->before}};
        close_fd(&level->upper);
    }
    level->listing.allowance = next_allowance(walk);
    level->path = text_duplicate(walk->path);
    level->parent = walk->level;
    level->depth = walk->level ? walk->level->depth + 1 : 0;
    walk->level = TAKE_POINTER(level);
    return 1;
}

static const char *name_in_hand(const struct walk *walk) {
    return strrchr(walk->path, '/') + 1;
}

static int enter(struct walk *walk, struct error *error) {
    const struct level *level = walk->level;
    const struct layers outer = {level->now, level->before, level->upper};
    return is_too_deep(walk) ? 0 : enter_from(walk, &outer, name_in_hand(walk), error);
}

static bool is_within(const char *path, const struct level *level) {
    const char *rest = text_after(path, level->path);
    return rest && (*rest == '/' || *rest == '\0');
}

int walk_seek(struct walk *walk, const char *after, struct error *error) {
    if (walk->level && text_equal(after, walk->position))
        return 0;
    if (!walk->level && !TRY(enter_from(walk, &walk->layers, ".", error)))
        return error_set(error, ERROR_INTERNAL, "the root filesystem has gone");

    comparison_clear(&walk->comparison);
    text_copy(walk->position, sizeof walk->position, after);
    while (walk->level->parent && !is_within(after, walk->level))
        leave(walk);

    for (size_t length = strlen(walk->level->path); after[length];) {
        length += 1 + strcspn(after + length + 1, "/");
        text_copy(walk->path, length + 1, after);
        text_copy(walk->level->last, sizeof walk->level->last, name_in_hand(walk));
        if (!TRY(enter(walk, error)))
            return 0;
    }
    walk->level->last[0] = '\0';
    return 0;
}

/* Moves the position to the file in hand, and goes into it if it is or was a folder. */
static int conclude(struct walk *walk, enum verdict verdict, struct wire_difference *ret_difference,
                    struct error *error) {
    if (verdict == VERDICT_PENDING)
        return WALK_WORKING;
    text_copy(walk->position, sizeof walk->position, walk->path);
    text_copy(walk->level->last, sizeof walk->level->last, name_in_hand(walk));

    bool is_folder = S_ISDIR(walk->before.status.st_mode) || S_ISDIR(walk->now.status.st_mode);
    bool truncated = is_folder && is_too_deep(walk);
    if (is_folder)
        TRY(enter(walk, error));
    if (verdict == VERDICT_SAME && !truncated)
        return WALK_WORKING;

    *ret_difference = (struct wire_difference){
        .path = walk->position,
        .before = specimen_describe(&walk->before),
        .now = specimen_describe(&walk->now),
        .fingerprint = specimen_fingerprint(&walk->now),
        .truncated = truncated,
    };
    return fixtures_explain(&walk->before, &walk->now, ret_difference) ? WALK_WORKING : WALK_FOUND;
}

static int examine(struct walk *walk, const char *name, struct wire_difference *ret_difference,
                   struct error *error) {
    const struct level *level = walk->level;
    char *end = stpcpy(stpcpy(walk->path, level->path), "/");
    text_copy(end, NAME_MAX + 1, name);

    TRY(specimen_take(level->before, end, &walk->before, error));
    TRY(specimen_take(level->now, end, &walk->now, error));
    return conclude(walk, comparison_begin(&walk->comparison, &walk->before, &walk->now),
                    ret_difference, error);
}

int walk_step(struct walk *walk, struct wire_difference *ret_difference, struct error *error) {
    if (comparison_is_pending(&walk->comparison))
        return conclude(walk, comparison_continue(&walk->comparison), ret_difference, error);

    struct level *level = walk->level;
    const char *name = NULL;
    if (!TRY(error_wrap(listing_next(&level->listing, level->last, &name, error), error, "%.256s/",
                        level->path)))
        return WALK_WORKING;
    if (name)
        return error_wrap(examine(walk, name, ret_difference, error), error, "%.256s", walk->path);

    if (!level->parent)
        return WALK_ENDED;
    leave(walk);
    return WALK_WORKING;
}

const char *walk_position(const struct walk *walk) {
    return walk->position;
}
