/* From a frame to the code that serves it. A new request is one more row in dispatch.c. */
#pragma once

#include "wire/frame.h"

void dispatch_frame(const struct frame *frame);
