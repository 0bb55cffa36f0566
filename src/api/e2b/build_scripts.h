/* The scripts for /bin/sh -c that give a build what E2B's callers count on. They run in a builder
 * or a sandbox, and a client's words reach them only as arguments. Changing one leaves the cached
 * steps that follow it unused. */
#pragma once

/* Runs $0 in a login shell of bash, or in sh if there is no bash. */
extern const char e2b_shell_script[];

/* Makes the account $1, unless it is there. */
extern const char e2b_account_script[];

/* The same, with sudo for it. First tries to install the programs that the SDKs call. */
extern const char e2b_image_script[];
