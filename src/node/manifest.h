/* The manifest of a saved VM: a format's version, and checksums.
 *
 * A base, a snapshot and a suspended sandbox are all a folder with machine.json, disk and saved/.
 * saved/manifest.json covers the disk, each other file of saved/, and what machine.json says the
 * guest is made of. It is checked before a guest runs on any of them. */
#pragma once

#include "node/machine.h"

#define MANIFEST_FILE "manifest.json"

/* `saved` is the name that the folder has for now. Flushes nothing. */
int manifest_write(const char *home, const char *saved, const struct machine *machine,
                   struct error *error);

/* ERROR_PRECONDITION names what is wrong, with the reason "snapshot_damaged", or
 * "snapshot_incompatible" for a newer format. Any other error says nothing about the files. */
int manifest_check(const char *home, struct error *error);

/* machine_read(), with its failures given those reasons. */
int manifest_read_machine(const char *home, struct machine *ret_machine, struct error *error);

struct saved_usage {
    uint64_t bytes; /* on disk */
    uint64_t stamp; /* changes when any of the files does */
};

int manifest_measure(const char *home, struct saved_usage *ret_usage, struct error *error);
