/* How Java in a guest comes to trust the installation's authority, on which the server and the
 * agent agree.
 *
 * A JDK that was unpacked a moment ago has its own store, so only a variable can reach it. Java
 * announces that variable on standard error at every start. The server therefore sets it only in
 * sandboxes whose TLS is inspected. */
#pragma once

#define GUEST_JAVA_STORE "/run/berth/cacerts"
#define GUEST_JAVA_VARIABLE "JAVA_TOOL_OPTIONS"
#define GUEST_JAVA_OPTIONS "-Djavax.net.ssl.trustStore=" GUEST_JAVA_STORE
