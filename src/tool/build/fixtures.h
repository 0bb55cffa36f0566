/* What a running guest needs in its root (see root.h), and a template must not have: its identity,
 * its resolver, and the installation's authority. */
#pragma once

#include "tool/build/root.h"

/* What was made in the root for one command's sake. Zeroed, it is empty. */
struct scaffold {
    struct text_list made;   /* real paths, outermost first */
    const char *certificate; /* that the root has been made to trust; may be NULL */
};

/* Sees to it that there is a folder or a file to mount something on, and gives its real path. */
int scaffold_add(struct scaffold *scaffold, const char *path, bool is_folder, char **ret_real,
                 struct error *error);

/* Makes programs trust the certificate, and adds the variables that some need for that. It stays
 * trusted if the command installs or updates the system's certificates. */
int scaffold_trust(struct scaffold *scaffold, const char *certificate,
                   struct text_list *environment, struct error *error);

/* Takes it all away again, except for folders in which the command has put something. */
int scaffold_remove(struct scaffold *scaffold, struct error *error);

/* Undoes what an agent did to a sandbox's root. */
int fixtures_remove(const char *certificate, struct error *error);
