/* The OpenAPI documents, made from openapi.json, which is built into the program. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* JSON text. Zeroed, it can be cleared. */
struct openapi_documents {
    struct buffer whole;
    struct buffer m1; /* only the operations of SPACE's stable contract */
};

int openapi_documents_load(struct openapi_documents *documents, struct error *error);

void openapi_documents_clear(struct openapi_documents *documents);
DEFINE_AUTO_VALUE(struct openapi_documents, openapi_documents_clear)
