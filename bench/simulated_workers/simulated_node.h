/* A stand-in for node/, linked in its place. It has no VMs and no files: it counts the sandboxes
 * that it is given, takes a set time over each, and reports its room as a host would. */
#pragma once

#include "node/node.h"

/* Both times are in milliseconds. node_free() frees it. */
struct node *simulated_node_new(int64_t create_time, int64_t delete_time);
