#include "model/address.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "base/text.h"

#define IPV4_OFFSET 12
#define IPV4_PREFIX (IPV4_OFFSET * 8)
#define ADDRESS_BITS 128

static const uint8_t ipv4_start[IPV4_OFFSET] = {[10] = 0xff, [11] = 0xff};

static struct address from_ipv4(const void *bytes) {
    struct address address;
    memcpy(address.bytes, ipv4_start, IPV4_OFFSET);
    memcpy(address.bytes + IPV4_OFFSET, bytes, sizeof(struct in_addr));
    return address;
}

bool address_parse(const char *text, struct address *ret_address) {
    struct in_addr ipv4;
    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, ret_address->bytes) == 1;
    *ret_address = from_ipv4(&ipv4);
    return true;
}

struct address_text address_format(const struct address *address) {
    struct address_text result;
    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->bytes + IPV4_OFFSET, result.text, sizeof result.text);
    else
        inet_ntop(AF_INET6, address->bytes, result.text, sizeof result.text);
    return result;
}

bool address_is_ipv4(const struct address *address) {
    return memcmp(address->bytes, ipv4_start, IPV4_OFFSET) == 0;
}

bool address_equal(const struct address *a, const struct address *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

bool address_from_socket(const struct sockaddr *socket, struct address *ret_address,
                         uint16_t *ret_port) {
    in_port_t port = 0;
    if (socket->sa_family == AF_INET) {
        const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)socket;
        *ret_address = from_ipv4(&ipv4->sin_addr);
        port = ipv4->sin_port;
    } else if (socket->sa_family == AF_INET6) {
        const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)socket;
        memcpy(ret_address->bytes, &ipv6->sin6_addr, sizeof ret_address->bytes);
        port = ipv6->sin6_port;
    } else {
        return false;
    }

    if (ret_port)
        *ret_port = ntohs(port);
    return true;
}

socklen_t address_to_socket(const struct address *address, uint16_t port,
                            struct sockaddr_storage *ret_socket) {
    *ret_socket = (struct sockaddr_storage){0};
    if (address_is_ipv4(address)) {
        struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&ipv4.sin_addr, address->bytes + IPV4_OFFSET, sizeof ipv4.sin_addr);
        memcpy(ret_socket, &ipv4, sizeof ipv4);
        return sizeof ipv4;
    }

    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    memcpy(&ipv6.sin6_addr, address->bytes, sizeof address->bytes);
    memcpy(ret_socket, &ipv6, sizeof ipv6);
    return sizeof ipv6;
}

/* A form is known by `length` bytes at `offset`, and holds IPv4 at `inner`. */
static const struct {
    size_t offset;
    size_t length;
    uint8_t mark[IPV4_OFFSET];
    size_t inner;
    uint8_t inversion;
} wrappers[] = {
    {0, 12, {0}, 12, 0},                      /* compatible, ::/96 */
    {0, 12, {[8] = 0xff, [9] = 0xff}, 12, 0}, /* translated, ::ffff:0:0:0/96 */
    {0, 12, {0x00, 0x64, 0xff, 0x9b}, 12, 0}, /* NAT64 */
    {0, 2, {0x20, 0x02}, 2, 0},               /* 6to4 */
    {0, 4, {0x20, 0x01}, 12, 0xff},           /* Teredo */
    {8, 4, {0x00, 0x00, 0x5e, 0xfe}, 12, 0},  /* ISATAP */
    {8, 4, {0x02, 0x00, 0x5e, 0xfe}, 12, 0},
};

bool address_unwrap(const struct address *address, struct address *ret_inner) {
    for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++) {
        if (memcmp(address->bytes + wrappers[i].offset, wrappers[i].mark, wrappers[i].length) != 0)
            continue;

        *ret_inner = from_ipv4(address->bytes + wrappers[i].inner);
        for (size_t j = IPV4_OFFSET; j < sizeof ret_inner->bytes; j++)
            ret_inner->bytes[j] ^= wrappers[i].inversion;
        return true;
    }
    return false;
}

static struct address keep_prefix(struct address address, unsigned prefix) {
    for (unsigned byte = prefix / 8; byte < sizeof address.bytes; byte++)
        address.bytes[byte] &= byte == prefix / 8 ? (uint8_t)(0xff00 >> prefix % 8) : 0;
    return address;
}

bool address_range_parse(const char *text, struct address_range *ret_range) {
    size_t slash = strcspn(text, "/");
    AUTO_FREE char *first = text_from_bytes(text, slash);
    unsigned unwritten = strchr(first, ':') ? 0 : IPV4_PREFIX;

    struct address address;
    uint64_t prefix = 0;
    if (!text[slash] || !address_parse(first, &address) ||
        !text_to_unsigned(text + slash + 1, ADDRESS_BITS - unwritten, &prefix))
        return false;

    ret_range->prefix = (unsigned)prefix + unwritten;
    ret_range->first = keep_prefix(address, ret_range->prefix);
    return true;
}

struct address_text address_range_format(const struct address_range *range) {
    struct address_text result = address_format(&range->first);
    size_t used = strlen(result.text);
    snprintf(result.text + used, sizeof result.text - used, "/%u",
             range->prefix - (address_is_ipv4(&range->first) ? IPV4_PREFIX : 0));
    return result;
}

void address_range_halve(const struct address_range *range, struct address_range ret_halves[2]) {
    ret_halves[0] = ret_halves[1] = (struct address_range){range->first, range->prefix + 1};
    ret_halves[1].first.bytes[range->prefix / 8] |= (uint8_t)(0x80 >> range->prefix % 8);
}

bool address_range_contains(const struct address_range *range, const struct address *address) {
    struct address start = keep_prefix(*address, range->prefix);
    return address_is_ipv4(address) == address_is_ipv4(&range->first) &&
           address_equal(&start, &range->first);
}
