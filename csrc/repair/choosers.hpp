// Declares the choosers, grouped by the file that defines them. choice.cpp lists them by code, and
// docs/repairs.md describes their fixes.
#pragma once

#include <functional>

#include "repair/choice.hpp"

namespace torchmend {

struct Traits {
  Grade grade = Grade::safe;
  bool may_break = false;     // as in Fix
  bool is_patchable = false;  // as in Repair
};

// The fix that turns the steps of one plan into those of the other. Empty if they are the same.
Choice editing(const Plan& before, const Plan& after, std::string description,
               std::string permanent_fix, Traits traits = {});

// True if the step's source has that identifier.
bool mentions(const Case& problem, const Step& step, std::string_view name);

// toolkit.cpp
Choice use_fitting_toolkit(const Case& problem);
Choice use_newer_toolkit(const Case& problem);
Choice use_toolkit_for_compiler(const Case& problem);
Choice use_older_toolkit(const Case& problem);
Choice skip_torch_version_check(const Case& problem);
// `objection` says why a toolkit will not do; "" if it will.
Choice switch_toolkit(const Case& problem,
                      const std::function<std::string(const Toolkit&)>& objection);

// launchers.cpp
Choice separate_launcher(const Case& problem);

// compilers.cpp
Choice use_other_compiler(const Case& problem);
Choice use_compiler_with_openmp(const Case& problem);
Choice use_older_libstdcxx(const Case& problem);
Choice allow_unsupported_compiler(const Case& problem);

// host_tools.cpp
Choice use_installed_ninja(const Case& problem);
Choice use_system_linker(const Case& problem);

// architectures.cpp
Choice supply_architectures(const Case& problem);
Choice fit_architectures_to_nvcc(const Case& problem);
Choice restore_architectures(const Case& problem);
// "export TORCH_CUDA_ARCH_LIST=..." if that reaches the step, else advice on its flags.
std::string lasting_archs(const Case& problem, const Step& step, const Archs& archs);
// True if the step's architectures come from the project's flags, and not from the variable.
bool has_own_archs(const Case& problem, const Step& step, const Archs& archs);

// old_architectures.cpp
Choice drop_old_architectures(const Case& problem);
// `archs` without `dropped`; empty, with a note, if a visible GPU or the whole list would be
// lost.
Archs after_dropping(const Case& problem, const Archs& archs, const Archs& dropped, Strings& notes);
// Risky if the user asked a package's build for one of `dropped`, and no GPU is visible to show
// that it is not needed.
Grade grade_of_dropping(const Case& problem, const Archs& dropped, Strings& notes);

// flags.cpp
Choice tidy_flags(const Case& problem);
Choice route_flags(const Case& problem);
Choice drop_x86_flags(const Case& problem);
Choice raise_standard(const Case& problem);

// wanted_flags.cpp
Choice add_wanted_flags(const Case& problem);
Choice compile_definition_as_c(const Case& problem);
Choice compile_for_shared_library(const Case& problem);

// device_link.cpp
Choice make_relocatable(const Case& problem);
Choice link_device_code(const Case& problem);

// link_flags.cpp
Choice link_defining_library(const Case& problem);
Choice link_optimised_objects(const Case& problem);
Choice respell_library(const Case& problem);

// inputs.cpp
Choice skip_other_files(const Case& problem);
Choice anchor_relative_paths(const Case& problem);
Choice rename_objects(const Case& problem);
Choice protect_paths(const Case& problem);

// variables.cpp
Choice search_folders_later(const Case& problem);
Choice correct_variables(const Case& problem);
Choice use_nvcc_of_toolkit(const Case& problem);
Choice leave_pythons_symbols_open(const Case& problem);
Choice point_at_flag_variable(const Case& problem);

// headers.cpp
Choice add_folder_given_as_string(const Case& problem);
Choice add_cuda_headers(const Case& problem);
Choice add_headers_of_wheel(const Case& problem);
Choice add_python_headers(const Case& problem);
Choice advise_on_submodule(const Case& problem);

// cutlass.cpp
Choice use_other_cutlass(const Case& problem);

// driver_types.cpp
Choice name_driver_types(const Case& problem);

// sources.cpp
Choice add_omitted_includes(const Case& problem);
Choice lift_half_macros(const Case& problem);
Choice use_full_headers(const Case& problem);

// old_sources.cpp
Choice port_old_sources(const Case& problem);
Choice supply_python_name(const Case& problem);
Choice replace_bundled_libraries(const Case& problem);
Choice share_kernel_templates(const Case& problem);

// libraries.cpp
Choice expose_library(const Case& problem);
Choice add_runtime_path(const Case& problem);

// resources.cpp
Choice use_less_memory(const Case& problem);
Choice move_temporary_folder(const Case& problem);

// triton.cpp
Choice use_installed_driver(const Case& problem);
Choice use_newer_ptxas(const Case& problem);

// cmake.cpp
Choice supply_cmake_package(const Case& problem);
Choice allow_old_cmake_policies(const Case& problem);

// packages.cpp
Choice supply_module(const Case& problem);
Choice assume_gpu(const Case& problem);
Choice build_from_source(const Case& problem);
Choice rebuild_package(const Case& problem);

}  // namespace torchmend
