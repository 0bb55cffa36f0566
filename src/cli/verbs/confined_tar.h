/* Reading a guest's tar archive without trusting the parser.
 *
 * libarchive runs in a second process, which is this program executed anew: it has no token, none
 * of our variables or descriptors, and a seccomp filter that leaves it reading, writing and memory.
 * It sends each entry as one fixed record. A guest that took it over could only send other records,
 * and those meet the rules of tar_unpack() like any. */
#pragma once

#include "base/tar.h"

/* The only argument of the second process. */
#define CONFINED_TAR_ARGUMENT "--parse-tar-confined"

struct confined_tar;

/* `archive` is a plain tar archive, and is borrowed. Any wait ends with ERROR_INTERRUPTED when
 * `cancel_fd` is readable, and with ERROR_TIMED_OUT after `patience`. */
int confined_tar_start(int archive, int cancel_fd, int64_t patience, struct confined_tar **ret_tar,
                       struct error *error);

struct tar_source confined_tar_source(struct confined_tar *tar);

/* Kills the process. */
void confined_tar_free(struct confined_tar *tar);
DEFINE_AUTO_POINTER(struct confined_tar, confined_tar_free)

/* The second process, from its standard input to its standard output. */
_Noreturn void confined_tar_serve(void);
