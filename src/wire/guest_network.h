/* The link between a guest and its gateway. It is the same for every VM, since a snapshot holds the
 * guest's idea of it. It carries IPv4 only. */
#pragma once

#define GUEST_ADDRESS "10.0.2.15"
#define GUEST_ROUTER "10.0.2.2" /* the tap; also the guest's name server */
#define GUEST_NETMASK "255.255.255.0"

/* Where the guest's TCP, and its UDP to port 53, arrive on the tap, whatever they were sent to. */
#define GUEST_REDIRECT_PORT 15001

/* In a gateway's jail, if the host has them: its certificate authorities, and SSL_CERT_FILE's. */
#define GATEWAY_TRUST_STORE "/etc/ssl/certs/ca-certificates.crt"
#define GATEWAY_EXTRA_TRUST "/etc/ssl/extra.pem"
