// Compiles a file in three steps: preprocess it, narrow the text (narrow/narrow.hpp), and compile
// what is left. A failure here is not shown to the user: the caller compiles again with the full
// headers.
#pragma once

#include "speed/compilation.hpp"

namespace torchmend {

// In the output of a compile whose text was not narrowed, the reason follows these words.
constexpr std::string_view kRefusal = "torchmend needs the full headers: ";

// For gcc and clang. Nothing if the file includes nothing of torch.
std::optional<Exit> compile_narrowed(const Compilation& compilation);

// nvcc preprocesses through its host compiler, once for the host and once for each architecture.
// It gets a stand-in for that compiler, which hands those calls to `launcher` with kForNvcc first.
// `threads` and `how` are those of run_nvcc().
Exit compile_narrowed_cuda(const Compilation& compilation, const std::string& launcher, int threads,
                           std::string& how);
constexpr std::string_view kForNvcc = "--preprocess-for-nvcc";
// Runs one of those preprocessor calls, and narrows its output.
Exit preprocess_for_nvcc(const Compilation& compilation);

}  // namespace torchmend
