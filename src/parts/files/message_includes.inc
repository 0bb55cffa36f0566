#include "wire/tool.h"
