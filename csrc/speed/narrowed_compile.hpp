// Compiles a file with its headers narrowed between the preprocessor and the compiler.
#pragma once

#include "speed/compilation.hpp"

namespace torchmend {

// For gcc and clang. Nothing if the file includes nothing of torch. Throws NeedsFullHeaders.
std::optional<Exit> compile_narrowed(const Compilation& compilation);

// nvcc preprocesses through its host compiler, once for the host and once for each architecture.
// It gets a stand-in for that compiler, which hands those calls to `launcher` with kForNvcc first.
Exit compile_narrowed_cuda(const Compilation& compilation, const std::string& launcher);
constexpr std::string_view kForNvcc = "--preprocess-for-nvcc";
// The step is such a call. Throws NeedsFullHeaders.
Exit preprocess_for_nvcc(const Compilation& compilation);

}  // namespace torchmend
