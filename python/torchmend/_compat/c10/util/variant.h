// torch has moved what this header held.
#pragma once

#include <torchmend/c10.h>
