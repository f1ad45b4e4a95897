// torch has moved what this header held.
#pragma once

#include <c10/macros/Macros.h>
