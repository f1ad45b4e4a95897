// torch has moved what this header held.
#include <ATen/ATen.h>
