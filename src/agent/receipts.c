#include "agent/receipts.h"

#include <string.h>

#include "agent/loop.h"
#include "base/memory.h"

#define LIFETIME MINUTE
#define RECEIPTS_MAX 16384

struct receipt {
    uint8_t key[WIRE_TOOL_RECEIPT_SIZE];
    uint8_t request[WIRE_TOOL_RECEIPT_SIZE];
    int64_t expires_at; /* running time; 0 while its tool runs */
    LIST_ENTRY(receipt) entry;
};

static LIST_HEAD(, receipt) receipts;
static size_t receipt_count;

static void forget(struct receipt *receipt) {
    LIST_REMOVE(receipt, entry);
    receipt_count--;
    free(receipt);
}

static struct receipt *find(const uint8_t *key) {
    int64_t now = running_time();
    struct receipt *found = NULL;
    for (struct receipt *each = LIST_FIRST(&receipts), *next; each; each = next) {
        next = LIST_NEXT(each, entry);
        if (each->expires_at != 0 && each->expires_at < now)
            forget(each);
        else if (memcmp(each->key, key, sizeof each->key) == 0)
            found = each;
    }
    return found;
}

static int refuse(enum error_code code, const char *message, struct error *error) {
    return error_set_detail(error, code, "field", WIRE_TOOL_RECEIPT_FIELD, "%s", message);
}

int receipt_claim(const struct wire_receipt *claim, struct receipt **ret_receipt,
                  struct error *error) {
    *ret_receipt = NULL;
    if (claim->key.length != WIRE_TOOL_RECEIPT_SIZE ||
        claim->request.length != WIRE_TOOL_RECEIPT_SIZE)
        return 1;

    struct receipt *receipt = find(claim->key.data);
    if (receipt && memcmp(receipt->request, claim->request.data, sizeof receipt->request) != 0)
        return refuse(ERROR_CONFLICT, "this key was used for a different request", error);
    if (receipt && receipt->expires_at == 0)
        return refuse(ERROR_BUSY, "a request with this key is still under way", error);
    if (receipt && !claim->runs_again)
        return 0;

    if (receipt)
        forget(receipt);
    if (receipt_count == RECEIPTS_MAX)
        return refuse(ERROR_BUSY, "too many files were changed within a minute", error);

    receipt = NEW(struct receipt);
    memcpy(receipt->key, claim->key.data, sizeof receipt->key);
    memcpy(receipt->request, claim->request.data, sizeof receipt->request);
    LIST_INSERT_HEAD(&receipts, receipt, entry);
    receipt_count++;
    *ret_receipt = receipt;
    return 1;
}

void receipt_settle(struct receipt *receipt, bool succeeded) {
    if (receipt && succeeded)
        receipt->expires_at = running_time() + LIFETIME;
    else if (receipt)
        forget(receipt);
}
