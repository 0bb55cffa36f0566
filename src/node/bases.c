#include "node/bases.h"

#include <sys/queue.h>

#include "base/file.h"
#include "base/io.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "node/manifest.h"

#define RETIRED_FILE "retired"
#define UNUSED_MAX 8
#define CANCEL_INTERVAL 250

enum base_state {
    BASE_MAKING,
    BASE_UNPROVEN, /* from an earlier server, and not restored since */
    BASE_READY,
    BASE_RETIRED, /* kept only for the sandboxes that name it */
    BASE_FAILED,  /* has no files, and goes with its last user */
};

struct base {
    TAILQ_ENTRY(base) links;
    struct bases *bases;
    struct base_id id;
    struct machine machine;
    enum base_state state;
    struct error failure;
    unsigned users;
    uint64_t sound_stamp; /* of its files when they were last found whole */
    bool untagged;        /* its release has lost its tags */
    bool named;           /* known only while collecting */
};

struct bases {
    struct node *node;
    pthread_mutex_t lock; /* guards the rest, and each base */
    pthread_cond_t changed;
    TAILQ_HEAD(, base) list; /* most recently used first */
    long making;
};

static struct base *add(struct bases *bases, const struct base_id *id,
                        const struct machine *machine, enum base_state state) {
    struct base *base = NEW(struct base);
    *base = (struct base){.bases = bases, .id = *id, .machine = *machine, .state = state};
    TAILQ_INSERT_HEAD(&bases->list, base, links);
    return base;
}

static void drop(struct base *base) {
    TAILQ_REMOVE(&base->bases->list, base, links);
    free(base);
}

static int load(struct bases *bases, const char *name, struct error *error) {
    struct base_id id;
    if (base_id_parse(name, &id, NULL) < 0)
        return 0;

    AUTO(home_clear) struct home home = home_at(bases->node, BASES_FOLDER, name);
    struct machine machine = {0};
    int result = machine_read(AT_FDCWD, home.path, &machine, error);
    if (result == -ERROR_NOT_FOUND)
        return home_remove(bases->node, &home, error);
    if (result == -ERROR_INTERNAL)
        return result;

    AUTO_FREE char *mark = text_format("%s/" RETIRED_FILE, home.path);
    bool usable = result >= 0 && !file_exists(AT_FDCWD, mark);
    add(bases, &id, &machine, usable ? BASE_UNPROVEN : BASE_RETIRED);
    return 0;
}

int bases_open(struct node *node, struct bases **ret_bases, struct error *error) {
    struct bases *bases = *ret_bases = NEW(struct bases);
    *bases = (struct bases){node, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .making = 0};
    TAILQ_INIT(&bases->list);

    AUTO(text_list_clear) struct text_list names = {0};
    TRY(directory_list(node->folder, BASES_FOLDER, &names, error));
    for (size_t i = 0; i < names.count; i++)
        TRY(load(bases, names.items[i], error));
    return 0;
}

void bases_free(struct bases *bases) {
    if (!bases)
        return;
    for (struct base *base = TAILQ_FIRST(&bases->list), *next; base; base = next) {
        next = TAILQ_NEXT(base, links);
        free(base);
    }
    free(bases);
}

static struct base *find(struct bases *bases, const struct machine *machine) {
    struct base *base = NULL;
    TAILQ_FOREACH(base, &bases->list, links) {
        if (base->state <= BASE_READY && machine_matches(&base->machine, machine, false))
            break;
    }
    return base;
}

/* Called with the lock, which it lets go of meanwhile. A boot keeps a CPU busy, so more at once
 * than there are CPUs would only bring them all nearer to their deadlines. */
static void make(struct base *base, const struct base_plan *plan) {
    struct bases *bases = base->bases;
    while (bases->making >= sysconf(_SC_NPROCESSORS_ONLN))
        condition_wait(&bases->changed, &bases->lock, DEADLINE_NEVER);
    bases->making++;

    pthread_mutex_unlock(&bases->lock);
    AUTO(home_clear) struct home home = home_at(bases->node, BASES_FOLDER, base->id.text);
    struct error failure = {0};
    int result = base_make(bases->node, &home, plan, &base->machine, &failure);
    if (bases->node->prepared)
        bases_collect(bases);
    pthread_mutex_lock(&bases->lock);

    bases->making--;
    base->state = result < 0 ? BASE_FAILED : BASE_READY;
    base->failure = failure;
    pthread_cond_broadcast(&bases->changed);
}

/* Called with the lock. Each step of making one has a deadline of its own. */
static int await_made(const struct base *base, int cancel_fd, struct error *error) {
    while (base->state == BASE_MAKING) {
        if (io_wait(cancel_fd, POLLIN, deadline_in(0), NULL) > 0)
            return error_set(error, ERROR_INTERRUPTED, "interrupted");
        condition_wait(&base->bases->changed, &base->bases->lock, deadline_in(CANCEL_INTERVAL));
    }
    return base->state == BASE_FAILED ? error_copy(error, &base->failure) : 0;
}

int base_acquire(struct bases *bases, const struct base_plan *plan, struct machine *machine,
                 struct base **ret_base, struct error *error) {
    LOCK_SCOPE(&bases->lock);
    for (;;) {
        struct base *found = find(bases, machine);
        struct base_id id = base_id_generate();
        struct base *base = found ?: add(bases, &id, machine, BASE_MAKING);
        base->users++;
        if (!found)
            make(base, plan);

        int result = await_made(base, plan->observer.cancel_fd, error);
        if (result >= 0) {
            TAILQ_REMOVE(&bases->list, base, links);
            TAILQ_INSERT_HEAD(&bases->list, base, links);
            machine->base = base->id;
            *ret_base = base;
            return 0;
        }

        /* That another's build was canceled is no reason for this caller to fail. */
        bool was_abandoned = found && base->state == BASE_FAILED && result == -ERROR_INTERRUPTED;
        if (--base->users == 0)
            drop(base);
        if (!was_abandoned)
            return result;
    }
}

void base_release(struct base *base) {
    LOCK_SCOPE(&base->bases->lock);
    base->users--;
}

static void retire(struct base *base) {
    AUTO_FREE char *mark = text_format(BASES_FOLDER "/%s/" RETIRED_FILE, base->id.text);
    file_touch(base->bases->node->folder, mark, NULL);
    base->state = BASE_RETIRED;
}

/* Called with the lock. NULL if there is none. */
static struct base *find_by_id(struct bases *bases, const struct base_id *id) {
    struct base *base = NULL;
    TAILQ_FOREACH(base, &bases->list, links) {
        if (text_equal(base->id.text, id->text))
            break;
    }
    return base;
}

struct base *base_hold(struct bases *bases, const struct base_id *id) {
    LOCK_SCOPE(&bases->lock);
    struct base *base = find_by_id(bases, id);
    if (base)
        base->users++;
    return base;
}

int base_adopt(struct bases *bases, const struct base_id *id, const struct home *draft,
               struct base **ret_base, struct error *error) {
    AUTO(home_clear) struct home home = home_at(bases->node, BASES_FOLDER, id->text);
    struct machine machine;
    TRY(manifest_read_machine(draft->path, &machine, error));
    TRY(home_publish(bases->node, draft, &home, error));
    TRY(file_sync(bases->node->folder, BASES_FOLDER, error));

    LOCK_SCOPE(&bases->lock);
    *ret_base = add(bases, id, &machine, BASE_UNPROVEN);
    (*ret_base)->users++;
    return 0;
}

static bool is_known_sound(struct bases *bases, const struct base_id *id, uint64_t stamp) {
    LOCK_SCOPE(&bases->lock);
    const struct base *base = find_by_id(bases, id);
    return base && stamp != 0 && base->sound_stamp == stamp;
}

int base_check(struct bases *bases, const struct base_id *id, struct error *error) {
    AUTO(home_clear) struct home home = home_at(bases->node, BASES_FOLDER, id->text);
    struct saved_usage usage = {0};
    if (manifest_measure(home.path, &usage, NULL) >= 0 && is_known_sound(bases, id, usage.stamp))
        return 0;
    int result = manifest_check(home.path, error);

    /* A new one that is wrong from the start is left in use, or it would be made without end. */
    LOCK_SCOPE(&bases->lock);
    struct base *base = find_by_id(bases, id);
    if (base && result >= 0)
        base->sound_stamp = usage.stamp;
    if (base && result == -ERROR_PRECONDITION && base->sound_stamp != 0)
        retire(base);
    return error_wrap(result, error, "checking the template's snapshot");
}

static bool report(struct base *base, bool worked) {
    LOCK_SCOPE(&base->bases->lock);
    if (base->state == BASE_UNPROVEN && worked)
        base->state = BASE_READY;
    else if (base->state == BASE_UNPROVEN)
        retire(base);
    return !worked && base->state == BASE_RETIRED;
}

bool base_judge(struct base *base, int result, const struct error *error) {
    bool damaged = result == -ERROR_PRECONDITION || (result < 0 && error->system_errno == ENOENT);
    if ((result < 0 && !damaged) || !report(base, !damaged))
        return false;
    log_warning("template snapshot %s is put out of use: %s", base->id.text, error->message);
    return true;
}

static void mark_base_of(void *bases, const struct machine *machine) {
    struct base *base = find_by_id(bases, &machine->base);
    if (base)
        base->named = true;
}

static int mark_named(struct bases *bases, struct error *error) {
    struct base *base = NULL;
    TAILQ_FOREACH(base, &bases->list, links) {
        base->named = false;
    }

    LOCK_SCOPE(&bases->node->naming);
    TRY(for_each_machine(bases->node, SANDBOXES_FOLDER, mark_base_of, bases, error));
    return for_each_machine(bases->node, SNAPSHOTS_FOLDER, mark_base_of, bases, error);
}

/* Without its machine.json, what a crash leaves of a base is removed by the next server. */
static int remove_files(const struct base *base, struct error *error) {
    AUTO(home_clear) struct home home = home_at(base->bases->node, BASES_FOLDER, base->id.text);
    TRY(machine_remove(home.path, error));
    return home_remove(base->bases->node, &home, error);
}

static bool is_current(const struct base *base, const struct machine *current) {
    return base->state != BASE_RETIRED && machine_matches(&base->machine, current, true);
}

/* Whether it is the one that a built release keeps, so that no create has to wait for its apps. */
static bool is_spared(const struct base *base, const struct machine *current) {
    const char *manifest = base->machine.manifest.text;
    if (!*manifest || base->untagged || *base->machine.volumes)
        return false;

    const struct base *first = TAILQ_FIRST(&base->bases->list);
    while (first != base &&
           !(text_equal(first->machine.manifest.text, manifest) && !*first->machine.volumes &&
             first->state < BASE_RETIRED && is_current(first, current)))
        first = TAILQ_NEXT(first, links);
    return first == base;
}

/* Finding out which are named reads a file of every sandbox, so it is done only if it matters. */
static bool has_candidates(struct bases *bases, const struct machine *current) {
    size_t count = 0;
    struct base *base = NULL;
    TAILQ_FOREACH(base, &bases->list, links) {
        if (!is_current(base, current) || (!is_spared(base, current) && ++count > UNUSED_MAX))
            return true;
    }
    return false;
}

static int collect(struct bases *bases, struct error *error) {
    const struct node *node = bases->node;
    struct machine current = machine_for(node, &node->images.seed.digest, (struct resources){0});

    LOCK_SCOPE(&bases->lock);
    if (!has_candidates(bases, &current))
        return 0;

    TRY(mark_named(bases, error));
    size_t unused = 0;
    for (struct base *base = TAILQ_FIRST(&bases->list), *next; base; base = next) {
        next = TAILQ_NEXT(base, links);
        if (base->named || base->users > 0)
            continue;
        if (is_current(base, &current) && (is_spared(base, &current) || ++unused <= UNUSED_MAX))
            continue;

        base->state = BASE_RETIRED;
        TRY(remove_files(base, error));
        drop(base);
    }
    return 0;
}

void bases_collect(struct bases *bases) {
    struct error error;
    if (collect(bases, &error) < 0)
        log_warning("unused template snapshots were not removed: %s", error.message);
}

static bool is_of_release(const struct base *base, const struct digest *release) {
    const struct machine *machine = &base->machine;
    return text_equal(*machine->manifest.text ? machine->manifest.text : machine->root.text,
                      release->text);
}

int bases_evict(struct bases *bases, const struct digest *release, struct error *error) {
    LOCK_SCOPE(&bases->lock);
    TRY(mark_named(bases, error));
    struct base *base = NULL;
    TAILQ_FOREACH(base, &bases->list, links) {
        if (is_of_release(base, release) && (base->named || base->users > 0))
            return 0;
    }

    for (struct base *next = TAILQ_FIRST(&bases->list); (base = next);) {
        next = TAILQ_NEXT(base, links);
        if (!is_of_release(base, release))
            continue;
        base->state = BASE_RETIRED;
        TRY(remove_files(base, error));
        drop(base);
    }
    return 1;
}

void bases_review(struct bases *bases, const struct text_list *releases,
                  const struct text_list *tagged) {
    LOCK_SCOPE(&bases->lock);
    struct base *base = NULL;
    TAILQ_FOREACH(base, &bases->list, links) {
        const struct digest *manifest = &base->machine.manifest;
        base->untagged = !text_list_has(tagged, manifest->text);
        if (*manifest->text && !text_list_has(releases, manifest->text) &&
            (base->state == BASE_UNPROVEN || base->state == BASE_READY))
            retire(base);
    }
}

static bool is_like(const struct base *base, const struct machine *machine) {
    struct machine sized = *machine;
    sized.resources = base->machine.resources;
    return (base->state == BASE_UNPROVEN || base->state == BASE_READY) &&
           machine_matches(&base->machine, &sized, false);
}

size_t bases_list_like(struct bases *bases, const struct machine *machine, struct base_id *ret_ids,
                       size_t most) {
    LOCK_SCOPE(&bases->lock);
    size_t count = 0;
    const struct base *base = NULL;
    TAILQ_FOREACH(base, &bases->list, links) {
        if (count < most && is_like(base, machine))
            ret_ids[count++] = base->id;
    }
    return count;
}

void bases_describe(struct bases *bases, const struct machine *machine,
                    struct release_facts *facts) {
    LOCK_SCOPE(&bases->lock);
    const struct base *base = NULL;
    TAILQ_FOREACH(base, &bases->list, links) {
        if (is_like(base, machine) && facts->base_count < ARRAY_SIZE(facts->bases) &&
            base_measure(bases->node, &base->id, &facts->bases[facts->base_count], NULL) >= 0)
            facts->bases[facts->base_count++].size = base->machine.resources;
    }
}
