/* The only program on a foreign guest's root disk.
 *
 * When it starts, and at each SIGUSR1, it fills a block of memory with new random bytes and prints:
 *
 *     MACHINE HOSTNAME DIGEST_BEFORE DIGEST_AFTER
 *
 * SIGUSR2 has it power the guest off. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/reboot.h>
#include <sys/utsname.h>

static uint64_t block[256 * 1024];

static uint64_t digest(void) {
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof block / sizeof *block; i++)
        sum = sum * 1000003 + block[i];
    return sum;
}

static void testify(void) {
    struct utsname system;
    uint64_t before = digest();
    if (uname(&system) < 0 || getrandom(block, sizeof block, 0) != sizeof block)
        exit(EXIT_FAILURE);

    printf("%s %s %" PRIx64 " %" PRIx64 "\n", system.machine, system.nodename, before, digest());
    fflush(stdout);
}

int main(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    for (int received = SIGUSR1; received == SIGUSR1; sigwait(&signals, &received))
        testify();
    return reboot(RB_POWER_OFF);
}
