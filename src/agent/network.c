#include "agent/network.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <net/route.h>
#include <sys/ioctl.h>

#include "agent/counters.h"
#include "base/file.h"
#include "base/text.h"
#include "wire/guest_network.h"

#define CARD "eth0"

static int set_up(int control, const char *name, struct error *error) {
    struct ifreq request = {0};
    text_copy(request.ifr_name, sizeof request.ifr_name, name);
    if (ioctl(control, SIOCGIFFLAGS, &request) < 0)
        return error_system(error, "cannot find %s", name);

    request.ifr_flags |= IFF_UP;
    if (ioctl(control, SIOCSIFFLAGS, &request) < 0)
        return error_system(error, "cannot bring up %s", name);
    return 0;
}

static int set_card_value(int control, unsigned long operation, in_addr_t value,
                          struct error *error) {
    struct ifreq request = {.ifr_name = CARD};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = value};
    memcpy(&request.ifr_addr, &address, sizeof address);
    if (ioctl(control, operation, &request) < 0)
        return error_system(error, "cannot give " CARD " its address");
    return 0;
}

static int set_card_address(int control, const char *text, struct error *error) {
    size_t slash = strcspn(text, "/");
    AUTO_FREE char *host = text_from_bytes(text, slash);
    struct in_addr address;
    uint64_t prefix = 0;
    if (!text[slash] || inet_pton(AF_INET, host, &address) != 1 ||
        !text_to_unsigned(text + slash + 1, 32, &prefix) || prefix == 0)
        return error_set(error, ERROR_INVALID, "berth.address=%s is not like 10.0.2.15/24", text);

    TRY(set_card_value(control, SIOCSIFADDR, address.s_addr, error));
    return set_card_value(control, SIOCSIFNETMASK, htonl(UINT32_MAX << (32 - prefix)), error);
}

static int add_default_route(int control, struct error *error) {
    struct sockaddr_in router = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(GUEST_ROUTER)};
    struct rtentry route = {
        .rt_dst.sa_family = AF_INET,
        .rt_genmask.sa_family = AF_INET,
        .rt_flags = RTF_UP | RTF_GATEWAY,
    };
    memcpy(&route.rt_gateway, &router, sizeof router);
    if (ioctl(control, SIOCADDRT, &route) < 0)
        return error_system(error, "cannot add the default route");
    return 0;
}

int network_bring_up(const char *address, struct error *error) {
    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0)
        return error_system(error, "cannot open a socket to set up the network");
    TRY(set_up(control, "lo", error));
    if (!address)
        return 0;

    /* Its solicitations would wake an idle guest. A kernel without IPv6 has no such file. */
    file_write_setting(AT_FDCWD, "/proc/sys/net/ipv6/conf/" CARD "/disable_ipv6", "1", NULL);
    TRY(set_card_address(control, address, error));
    TRY(set_up(control, CARD, error));
    return add_default_route(control, error);
}

void network_count_bytes(uint64_t *ret_sent, uint64_t *ret_received) {
    *ret_sent = *ret_received = 0;
    AUTO_CLOSE int folder = directory_open(AT_FDCWD, "/sys/class/net/" CARD "/statistics", NULL);
    if (folder < 0)
        return;
    counter_read(folder, "tx_bytes", NULL, ret_sent, NULL);
    counter_read(folder, "rx_bytes", NULL, ret_received, NULL);
}
