/* Loading the modules that the kernel asks for, in an image that has no modprobe.
 *
 * The kernel asks by running a program, as when Docker first makes a bridge or a firewall rule. It
 * is told to run the agent's own, which hands over to the image's /sbin/modprobe if there is one.
 */
#pragma once

#include "base/error.h"

#define MODPROBE_PROGRAM "/proc/1/exe"

/* Whether these are the arguments that the kernel gives: "-q", "--" and a name. */
bool modprobe_is_wanted(int count, char **arguments);

/* Loads the module with that name or alias, after those that it needs. */
int modprobe_run(char **arguments, struct error *error);
