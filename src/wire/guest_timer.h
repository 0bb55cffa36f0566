/* An emulated x86 guest has one timer, whose rate its kernel measures for 100 ms as it boots. If
 * the host leaves the VM without a CPU for all that time, the kernel goes on with no timer, and no
 * sleep ever ends. The agent then gives up before it touches a disk, and the server boots again. */
#pragma once

/* In the agent's last words. */
#define GUEST_NO_TIMER "the kernel has no timer"
