/* What the files of this folder need to use OpenSSL. */
#pragma once

#include <openssl/pem.h>

#include "base/macros.h"

DEFINE_AUTO_POINTER(BIO, BIO_free)

/* For calls that fail only if OpenSSL is out of memory or lacks a standard algorithm. */
static inline void require(bool succeeded) {
    if (!succeeded)
        abort();
}
