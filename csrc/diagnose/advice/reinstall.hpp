// How to get a package's build for the torch that is installed. Well-known packages publish their
// wheels in places of their own, and pip does not choose among them by torch. No advice here
// changes torch's release, which other packages are built for, or installs a name that was guessed.
#pragma once

#include <string>
#include <string_view>

#include "diagnose/advice/platform.hpp"

namespace torchmend::logs {

// pip's name for an import name or a library's name: "flash-attn" for "flash_attn_2_cuda". For a
// package that is not well known it is only a guess.
std::string distribution_of(std::string_view module);

// For the environment that torchmend is in. With no name, the command finds the packages itself.
std::string advise_rebuild(const std::string& distribution);
// `torch` is a version such as "2.5.1+cu124", or "". Gives "" for a package that is not well known.
std::string advise_known_package(const std::string& distribution, const std::string& torch,
                                 Platform platform = Platform::gnu_linux);
// The variable that makes its setup.py compile, where it would download a wheel; "" if unknown.
std::string force_build_variable(const std::string& distribution);
// The command that compiles a package again, and replaces it only once that has worked.
std::string compile_again(const std::string& distribution, Platform platform);
// The command that installs `packages` and leaves torch as it is. With none, it restores what torch
// pins.
std::string install_beside_torch(const std::string& packages, const std::string& torch);
// `version` is the release to keep, and `tag` such as "cu124". Either may be "".
std::string advise_cuda_torch(const std::string& version, const std::string& tag);

}  // namespace torchmend::logs
