/* IP addresses and ranges. An IPv4 address is held as ::ffff:a.b.c.d, so the two ways to write it
 * are one value. */
#pragma once

#include <sys/socket.h>

#include "base/macros.h"

struct address {
    uint8_t bytes[16];
};

struct address_range {
    struct address first;
    unsigned prefix; /* of all 128 bits, so 96 more than is written for IPv4 */
};

struct address_text {
    char text[52];
};

/* Four plain decimal numbers, or IPv6 without brackets or a zone. */
bool address_parse(const char *text, struct address *ret_address);
struct address_text address_format(const struct address *address);

bool address_is_ipv4(const struct address *address);
bool address_equal(const struct address *a, const struct address *b);

/* False unless it is AF_INET or AF_INET6. `ret_port` may be NULL. */
bool address_from_socket(const struct sockaddr *socket, struct address *ret_address,
                         uint16_t *ret_port);

/* Returns the length. IPv4 gives AF_INET. */
socklen_t address_to_socket(const struct address *address, uint16_t port,
                            struct sockaddr_storage *ret_socket);

/* The IPv4 address to which a translator or a tunnel would deliver an IPv6 one: NAT64, 6to4,
 * Teredo, ISATAP and the compatible and translated forms. False if it wraps none. */
bool address_unwrap(const struct address *address, struct address *ret_inner);

/* "address/bits". Bits of the address past the prefix are dropped. */
bool address_range_parse(const char *text, struct address_range *ret_range);
struct address_text address_range_format(const struct address_range *range);

/* For a range of more than one address. */
void address_range_halve(const struct address_range *range, struct address_range ret_halves[2]);

/* An IPv6 range, even ::/0, holds no IPv4 address. */
bool address_range_contains(const struct address_range *range, const struct address *address);
