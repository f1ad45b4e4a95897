// torch has moved what this header held.
#pragma once

#include <ATen/native/SparseTensorUtils.h>
