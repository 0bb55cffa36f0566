/* What the files of this folder share.
 *
 * Locks are taken in one order: that of a sandbox, snapshot, volume or release, and then that of
 * one dependency at a time. */
#pragma once

#include "node/archive/mark.h"
#include "node/archives.h"
#include "node/bases.h"

/* One store or fetch. Until it ends, this host's collection leaves what it has come across. */
struct transfer {
    struct node *node;
    struct organisation_id organisation;
    struct name_lock *turn;

    struct archive_items needs;
    struct text_list pinned;
    struct base *bases[ARCHIVE_NEEDS_MAX];
    size_t base_count;
};

/* Waits for any other transfer of `subject`, which must last until the end. It needs ending either
 * way. */
int transfer_begin(struct node *node, const struct organisation_id *organisation,
                   const char *subject, struct transfer *ret_transfer, struct error *error);
void transfer_end(struct transfer *transfer);
DEFINE_AUTO_VALUE(struct transfer, transfer_end)

void transfer_pin(struct transfer *transfer, const struct digest *digest);

/* Takes the lock of that name, which needs releasing either way. If S3 failed whoever had it
 * meanwhile, this fails too, or a queue would wait out one stall for each who is in it. */
int take_turn(struct node *node, const char *name, struct name_lock **ret_turn,
              struct error *error);

/* ERROR_NOT_FOUND if there is none. */
int require_item(struct node *node, const struct organisation_id *organisation, const char *name,
                 struct archive_item *ret_item, struct error *error);

/* Adds those of a home's files that it has, of the ones that are worth keeping. */
int list_home_files(int folder, struct text_list *files, struct error *error);

/* Puts its files, and those in saved/, on stable storage. */
int home_flush(const struct home *home, struct error *error);

/* A folder in drafts/ that holds an item, on stable storage. Zeroed, there is none. */
struct download {
    struct home home;
};

int download_item(struct node *node, const struct archive_item *item, struct download *ret_download,
                  struct error *error);

/* Gives it that home's name durably, and the item's mark. */
int download_publish(struct node *node, const struct download *download,
                     const struct archive_item *item, const struct home *home, struct error *error);

/* Removes the folder, which after a publication is what was replaced. */
void download_discard(struct download *download);
DEFINE_AUTO_VALUE(struct download, download_discard)

/* ---- evict.c ---- */

/* Keeps a marked folder from eviction for a while, unless that has already taken it. */
void note_use(struct node *node, const char *folder);

/* ---- dependencies.c ---- */

/* Each stores what the archive lacks, and adds it all to the transfer's needs. The first is for the
 * root disk and the manifest, and says whose the bases that are made of them are. */
int store_template_of(struct transfer *transfer, const struct machine *machine,
                      struct organisation_id *ret_holder, struct error *error);
int store_base(struct transfer *transfer, const struct organisation_id *holder,
               const struct base_id *id, struct error *error);
int store_kernel(struct transfer *transfer, const struct guest_kernel *kernel, struct error *error);

/* Stores an item with what `store_needs` adds, and again if that is collected in between. */
int store_item(struct transfer *transfer, struct archive_upload upload,
               int (*store_needs)(struct transfer *, const void *context, struct error *),
               const void *context, struct archive_item *ret_item, struct error *error);

/* Brings what the item needs and this host lacks. With `only_usable_bases`, it leaves those from
 * which this host would make no sandbox, and does without any that is damaged. */
int fetch_needs(struct transfer *transfer, const struct archive_item *item, bool only_usable_bases,
                struct error *error);
