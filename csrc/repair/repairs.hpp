// Declares the repairs, grouped by the file that defines them. Each returns a remedy, or
// nothing if it cannot help; it may then leave notes and advice on the diagnostic. repair.cpp maps
// codes to repairs, and docs/repairs.md describes them.
#pragma once

#include <functional>

#include "model/architecture.hpp"
#include "repair/repair.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/toolkits.hpp"

namespace torchmend {

using MaybeRemedy = std::optional<Remedy>;

// toolkit.cpp
MaybeRemedy use_fitting_toolkit(const Case& problem);
MaybeRemedy use_newer_toolkit(const Case& problem);
MaybeRemedy use_older_toolkit(const Case& problem);
MaybeRemedy skip_torch_version_check(const Case& problem);
// `objection` says why a toolkit will not do; "" if it will.
MaybeRemedy switch_toolkit(const Case& problem,
                           const std::function<std::string(const Toolkit&)>& objection);
void put_toolkit(Machine& machine, Plan& plan, const std::string& old_root, const Toolkit& toolkit);

// launchers.cpp
MaybeRemedy separate_launcher(const Case& problem);

// compilers.cpp
MaybeRemedy use_other_compiler(const Case& problem);
MaybeRemedy use_c_compiler(const Case& problem);
MaybeRemedy use_compiler_with_openmp(const Case& problem);
MaybeRemedy use_older_libstdcxx(const Case& problem);
MaybeRemedy allow_unsupported_compiler(const Case& problem);

// host_tools.cpp
MaybeRemedy use_installed_ninja(const Case& problem);
MaybeRemedy use_system_linker(const Case& problem);
MaybeRemedy add_python_headers(const Case& problem);

// architectures.cpp
MaybeRemedy supply_architectures(const Case& problem);
MaybeRemedy fit_architectures_to_nvcc(const Case& problem);
MaybeRemedy restore_architectures(const Case& problem);

// old_architectures.cpp
MaybeRemedy drop_old_architectures(const Case& problem);

// `targets` without `dropped`; empty, with a note, if a visible GPU or the whole list would be
// lost.
Targets after_dropping(const Case& problem, const Targets& targets, const Targets& dropped);
// True if the user asked a package's build for one of `dropped`, and no GPU is visible to show that
// it is not needed.
bool may_be_needed_elsewhere(const Case& problem, const Targets& dropped);
// "set TORCH_CUDA_ARCH_LIST=..." if that reaches the step, else advice on its flags.
std::string lasting_targets(const Case& problem, const Step& step, const Targets& targets);

// flags.cpp
MaybeRemedy tidy_flags(const Case& problem);
MaybeRemedy route_flags(const Case& problem);
MaybeRemedy raise_standard(const Case& problem);

// inputs.cpp
MaybeRemedy rename_objects(const Case& problem);
MaybeRemedy protect_paths(const Case& problem);

// headers.cpp
MaybeRemedy add_cuda_headers(const Case& problem);
MaybeRemedy advise_on_submodule(const Case& problem);

// sources.cpp
MaybeRemedy add_omitted_includes(const Case& problem);
MaybeRemedy lift_half_macros(const Case& problem);

// old_sources.cpp
MaybeRemedy port_old_sources(const Case& problem);
MaybeRemedy replace_bundled_libraries(const Case& problem);
MaybeRemedy share_kernel_templates(const Case& problem);

// libraries.cpp
MaybeRemedy expose_library(const Case& problem);
MaybeRemedy add_runtime_path(const Case& problem);

// triton.cpp
MaybeRemedy expose_driver(const Case& problem);
MaybeRemedy use_newer_ptxas(const Case& problem);

// resources.cpp
MaybeRemedy use_less_memory(const Case& problem);
MaybeRemedy move_temporary_folder(const Case& problem);

}  // namespace torchmend
