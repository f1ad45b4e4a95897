// torch has moved what this header held.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
