#include "wire/transfer.h"
