#include <inttypes.h>

#include "base/text.h"
#include "control/internal.h"
#include "store/scope.h"

#define RECEIPT_LIFETIME DAY

void fingerprint_add(struct fingerprint *fingerprint, const char *text) {
    /* Including the NUL tells an empty text from none. */
    fingerprint->digest =
        digest_keyed(fingerprint->digest.text, text ?: "", text ? strlen(text) + 1 : 0);
}

void fingerprint_add_list(struct fingerprint *fingerprint, const struct text_list *list) {
    for (size_t i = 0; i < list->count; i++)
        fingerprint_add(fingerprint, list->items[i]);
    fingerprint_add(fingerprint, NULL);
}

void fingerprint_add_number(struct fingerprint *fingerprint, int64_t number) {
    AUTO_FREE char *text = text_format("%" PRId64, number);
    fingerprint_add(fingerprint, text);
}

void fingerprint_add_resources(struct fingerprint *fingerprint, const struct resources *resources) {
    fingerprint_add_number(fingerprint, resources->vcpu);
    fingerprint_add_number(fingerprint, resources->memory_mib);
    fingerprint_add_number(fingerprint, resources->disk_mib);
}

void fingerprint_add_idle(struct fingerprint *fingerprint, const struct idle_policy *policy) {
    json_auto_t *object = idle_policy_to_json(policy);
    AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);
    fingerprint_add(fingerprint, text);
}

struct claim claim_for(const struct idempotency *idempotency, const struct fingerprint *request) {
    struct fingerprint key = {0};
    fingerprint_add(&key, idempotency->scope);
    fingerprint_add(&key, idempotency->key);

    /* Its first half names the organisation, so that an erasure finds it. The managing one's keys
     * stay as earlier versions stored them. */
    struct organisation_id owner = scope_owner();
    struct id_digits digits = id_digits(owner.text);
    if (!text_equal(owner.text, MANAGING_ORGANISATION_TEXT))
        memcpy(key.digest.text, digits.text, sizeof digits.text - 1);
    return (struct claim){key.digest, request->digest};
}

int claim_look_up(struct control *control, const struct claim *claim, char ret_id[ID_TEXT_SIZE],
                  struct error *error) {
    struct receipt receipt;
    if (!TRY(store_get_receipt(control->store, &claim->key, &receipt, error)))
        return 0;
    if (!digest_equal(&receipt.request, &claim->request))
        return error_set(error, ERROR_KEY_REUSED,
                         "this Idempotency-Key was used for a different request; use a new key");
    text_copy(ret_id, ID_TEXT_SIZE, receipt.answer);
    return 1;
}

int claim_record(struct control *control, const struct claim *claim, const char *id,
                 struct error *error) {
    struct receipt receipt = {.request = claim->request};
    text_copy(receipt.answer, sizeof receipt.answer, id);
    return store_add_receipt(control->store, &claim->key, &receipt, clock_wall() + RECEIPT_LIFETIME,
                             error);
}
