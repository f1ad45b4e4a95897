// Small functions and macros that `torchmend patch` writes into a source, where today's torch or
// CUDA has no single name for what the old one did. The patched project owns them.
#pragma once

#include <string>
#include <string_view>

#include "util/text.hpp"

namespace torchmend::port {

std::string dispatch_case_helper();
std::string printf_check_helper();
std::string to_string_helper();
std::string numerics_helper(std::string_view function);
std::string conversion_helper();
std::string extremum_helper(std::string_view name, std::string_view comparison);
// "hmax" or "hmin".
std::string half_extremum_helper(std::string_view function);
std::string rounding_helper();
std::string identity_helper();
std::string device_attribute_helper();
// "gemm" or "gemv".
std::string cpu_blas_helper(std::string_view routine);
// "Sgemm", "Ddot" and the others that THC wrapped.
Strings cuda_blas_routines();
std::string cuda_blas_helper(std::string_view routine);

}  // namespace torchmend::port
