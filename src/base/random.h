/* Randomness from the kernel, fit for keys. */
#pragma once

#include "base/macros.h"

void random_fill(void *ret_bytes, size_t length);
