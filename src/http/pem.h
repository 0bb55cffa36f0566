/* PEM files as people save them: in any editor, indented, or joined from several. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define PEM_SIZE_MAX (4 * MIB)

/* Fills an empty buffer with the file in the form that OpenSSL reads. It checks no block. */
int pem_read(const char *path, struct buffer *ret_pem, struct error *error);

/* The same for a file that must hold certificates, none of them damaged. */
int pem_read_certificates(const char *path, struct buffer *ret_pem, struct error *error);
