// torch has moved what this header held.
#pragma once

#include <c10/util/Exception.h>
