// The macros that check, warn and annotate, under the names that they had in torch 1.x.
// It includes nothing: each macro expands to one that the header which defined it still defines.
#pragma once

#define AT_CHECK TORCH_CHECK
#define AT_WARN TORCH_WARN
#define AT_INDEX_ERROR(...) TORCH_CHECK_INDEX(false, __VA_ARGS__)

#define CAFFE2_API TORCH_API
#define C10_FALLTHROUGH [[fallthrough]]
#define C10_HOST_CONSTEXPR constexpr
#define C10_NORETURN [[noreturn]]
#define AT_CPP14_CONSTEXPR constexpr
