/* What QEMU's command line and berth-qemu-shim.so agree on. */
#pragma once

#define QEMU_SHIM "berth-qemu-shim.so"

/* This, followed by the number of a descriptor, opens that descriptor. */
#define QEMU_HANDED_PATH "/handed/"
