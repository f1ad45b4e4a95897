// CHECK_EQ and its kin, to which torch 1.13 gave the prefix TORCH_.
#pragma once

#include <c10/util/Logging.h>

// A torch that was built with glog has them from there.
#ifndef CHECK_EQ
#define CHECK_EQ TORCH_CHECK_EQ
#define CHECK_NE TORCH_CHECK_NE
#define CHECK_LT TORCH_CHECK_LT
#define CHECK_LE TORCH_CHECK_LE
#define CHECK_GT TORCH_CHECK_GT
#define CHECK_GE TORCH_CHECK_GE
#define CHECK_NOTNULL TORCH_CHECK_NOTNULL
#define DCHECK_EQ TORCH_DCHECK_EQ
#define DCHECK_NE TORCH_DCHECK_NE
#define DCHECK_LT TORCH_DCHECK_LT
#define DCHECK_LE TORCH_DCHECK_LE
#define DCHECK_GT TORCH_DCHECK_GT
#define DCHECK_GE TORCH_DCHECK_GE
#define DCHECK_NOTNULL TORCH_DCHECK_NOTNULL
#endif
