#include "base/random.h"

#include <errno.h>
#include <sys/random.h>

void random_fill(void *ret_bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t step = TEMP_FAILURE_RETRY(getrandom((uint8_t *)ret_bytes + done, length - done, 0));
        if (step < 0)
            abort();
        done += (size_t)step;
    }
}
