// How to get a package's build for the torch that is installed. Well-known packages publish their
// wheels in places of their own, and pip does not choose among them by torch.
#pragma once

#include <string>
#include <string_view>

namespace torchmend::logs {

// pip's name for an import name or a library's name: "flash-attn" for "flash_attn_2_cuda".
std::string distribution_of(std::string_view module);

// For the environment that torchmend is in. With no name, the command finds the packages itself.
std::string advise_rebuild(const std::string& distribution);
// `torch` is a version such as "2.5.1+cu124", or "". Gives "" for a package that is not well known.
std::string advise_known_package(const std::string& distribution, const std::string& torch,
                                 bool is_windows);
// The variable that makes its setup.py compile, where it would download a wheel; "" if unknown.
std::string force_build_variable(const std::string& distribution);
// `tag` is such as "cu124", or "".
std::string advise_cuda_torch(const std::string& version, const std::string& tag);

}  // namespace torchmend::logs
