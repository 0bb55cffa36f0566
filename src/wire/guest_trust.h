/* How a guest comes to trust the installation's authority, on which the server, the agent and a
 * builder's tool agree.
 *
 * A JDK that was unpacked a moment ago has its own store, so only a variable can reach it. Java
 * announces that variable on standard error at every start. The server therefore sets it only in
 * sandboxes whose TLS is inspected. */
#pragma once

#define GUEST_ANCHOR "/usr/local/share/ca-certificates/berth.crt"

/* Where other distributions' tools look for what to put in their bundles. */
#define GUEST_ANCHOR_FOLDERS                                      \
    "/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors", \
        "/etc/ca-certificates/trust-source/anchors"

/* The first that exists is the system's; if none does, an agent makes the first. */
#define GUEST_SYSTEM_BUNDLES                                                  \
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", \
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"

#define GUEST_JAVA_STORE "/run/berth/cacerts"
#define GUEST_JAVA_VARIABLE "JAVA_TOOL_OPTIONS"
#define GUEST_JAVA_OPTION "-Djavax.net.ssl.trustStore="
#define GUEST_JAVA_OPTIONS GUEST_JAVA_OPTION GUEST_JAVA_STORE
