// torch has moved what this header held.
#include <ATen/CPUGeneratorImpl.h>
