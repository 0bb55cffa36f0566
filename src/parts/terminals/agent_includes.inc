#include "agent/dial.h"
#include "agent/stream.h"
