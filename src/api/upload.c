#include "api/upload.h"

int upload_next_piece(struct api_call *call, struct transfer *transfer, struct reader *ret_piece,
                      struct error *error) {
    int result = http_read_body_piece(call->exchange, ret_piece, deadline_in(0), error);
    if (result == -ERROR_TIMED_OUT) {
        if (transfer)
            TRY(transfer_flush(transfer, error));
        result =
            http_read_body_piece(call->exchange, ret_piece, deadline_in(TRANSFER_PATIENCE), error);
    }
    if (result < 0)
        call->refusal_status = http_read_error_status(error);
    return result;
}
