// torch has moved what this header held.
#include <ATen/native/SparseTensorUtils.h>
