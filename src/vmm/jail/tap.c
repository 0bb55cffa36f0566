#include <arpa/inet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <linux/if_tun.h>

#include "base/file.h"
#include "base/text.h"
#include "vmm/jail/steps.h"
#include "wire/guest_network.h"

/* A snapshot holds the guest's idea of its neighbour, so every tap has the same addresses. */
static const uint8_t tap_mac[] = {0x06, 0x00, 0x0a, 0x00, 0x02, 0x02};

static int set_address(int control, unsigned long command, const char *address) {
    struct ifreq request = {.ifr_name = JAIL_TAP_NAME};
    struct sockaddr_in value = {.sin_family = AF_INET, .sin_addr = {inet_addr(address)}};
    memcpy(&request.ifr_addr, &value, sizeof value);
    return ioctl(control, command, &request);
}

static int bring_up(struct error *error) {
    /* The less of the host's network stack a guest can talk to, the better. A container may not
     * allow this write, and there is still no way out. */
    file_write_setting(AT_FDCWD, "/proc/sys/net/ipv6/conf/" JAIL_TAP_NAME "/disable_ipv6", "1",
                       NULL);

    struct ifreq mac = {.ifr_name = JAIL_TAP_NAME, .ifr_hwaddr.sa_family = ARPHRD_ETHER};
    memcpy(mac.ifr_hwaddr.sa_data, tap_mac, sizeof tap_mac);

    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0 || ioctl(control, SIOCSIFHWADDR, &mac) < 0 ||
        set_address(control, SIOCSIFADDR, GUEST_ROUTER) < 0 ||
        set_address(control, SIOCSIFNETMASK, GUEST_NETMASK) < 0 ||
        ioctl(control, SIOCSIFFLAGS,
              &(struct ifreq){.ifr_name = JAIL_TAP_NAME, .ifr_flags = IFF_UP}) < 0)
        return error_system(error, "cannot bring the tap up");
    return 0;
}

int jail_make_tap(const struct jail_plan *plan, uid_t owner, struct error *error) {
    AUTO_CLOSE int tap = TRY(file_open(AT_FDCWD, "/dev/net/tun", O_RDWR, error));
    struct ifreq request = {
        .ifr_name = JAIL_TAP_NAME,
        .ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR,
    };
    if (ioctl(tap, TUNSETIFF, &request) < 0)
        return error_system(error, "cannot make a tap");
    TRY(bring_up(error));

    /* A persistent tap goes with its namespace, which the kernel clears away in the background.
     * Any other would hold up the VMM's exit until it was gone. */
    bool kept = ioctl(tap, TUNSETPERSIST, 1) == 0 &&
                (plan->tap == TAP_HANDED ? dup2(tap, (int)plan->tap_fd) >= 0
                                         : ioctl(tap, TUNSETOWNER, owner) == 0);
    return kept ? 0 : error_system(error, "cannot hand the tap over");
}
