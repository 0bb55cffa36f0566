/* Lists of trusted certificates, in the forms that a guest is given. */
#pragma once

#include "base/buffer.h"

/* Appends the host's trust store as PEM; nothing if there is none, or it does not fit. */
void roots_read_hosts(struct buffer *pem);

/* Appends a Java key store (JKS, password "changeit") that trusts each certificate of `pem`. */
void roots_to_java_store(const char *pem, struct buffer *store);
