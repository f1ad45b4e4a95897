#include "frontends/cmake/definitions.hpp"

#include "toolchain/packages.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

CMakeEntries definitions_in(const Plan& plan) {
  return read_cmake_call(texts_of(plan.steps.front().command)).definitions;
}

// The tools that the failed run had chosen, with the command's -D options on top.
Tools tools_of_cmake(const CheckInput& input, const Finding& finding) {
  auto& machine = input.machine;
  const auto cache = machine.system.read(path::join(input.request.directory, "CMakeCache.txt"));
  const auto entries = overlaid(read_cmake_cache(cache.value_or("")), definitions_in(input.plan));
  const auto chosen = [&](const char* entry, const char* variable, const std::string& fallback) {
    for (const auto& value : {found_value(entries, entry), machine.context.variable(variable)}) {
      if (!value.empty()) return value;
    }
    return fallback;
  };
  const auto standard = formatted("c++{}", std::max(least_torch_standard(machine), 17));
  const CompilerUse c{Role::c, chosen("CMAKE_C_COMPILER", "CC", "cc")};
  const CompilerUse cxx{Role::cxx, chosen("CMAKE_CXX_COMPILER", "CXX", "c++"), standard};
  const CompilerUse host{Role::nvcc_host, chosen("CMAKE_CUDA_HOST_COMPILER", "CUDAHOSTCXX", "gcc")};
  const auto code = finding.diagnostic.code;
  Tools tools;
  if (code == Code::compiler_not_found || code == Code::compiler_too_old) {
    if (machine.which(c.program).empty()) tools.suspects.push_back(c);
    if (code == Code::compiler_too_old || !inspect_compiler(machine, cxx.program).problem.empty()) {
      tools.suspects.push_back(cxx);
    }
    if (tools.suspects.empty() && machine.which(host.program).empty()) tools.suspects = {host};
  } else if (code == Code::compiler_too_new || code == Code::toolchain_clash) {
    tools.suspects = {host};
  }
  tools.nvcc = chosen("CMAKE_CUDA_COMPILER", "CUDACXX", "nvcc");
  tools.toolkit = toolkit_in_use(machine, input.plan, tools.nvcc);
  tools.searches_for_toolkit = true;
  tools.lacks_architectures = code == Code::arch_unset;
  tools.cmake_entries = entries;
  return tools;
}

// Empty if the command has these values already.
Change define(const Case& problem, const DefineForCMake& fix) {
  auto plan = problem.plan;
  auto& step = plan.steps.front();
  const auto current = definitions_in(plan);
  const auto users = read_cmake_call(problem.request.commands.front()).definitions;
  Strings added;
  Strings replaced;
  for (const auto& [name, value] : fix.entries) {
    if (current.count(name) > 0 && current.at(name) == value) continue;
    step.add({formatted("-D{}={}", name, value)});
    if (!starts_with(name, "TORCHMEND_")) added.push_back(step.command.back().spelling);
    if (users.count(name) > 0) {
      replaced.push_back(shell_quote(formatted("-D{}={}", name, users.at(name))));
    }
  }
  if (step == problem.plan.steps.front()) return {};
  plan.environment = overlaid(plan.environment, fix.variables);
  if (!fix.description.empty()) return {plan, fix.description, fix.permanent_fix};
  const auto options = join(added, " ");
  const auto instead =
      replaced.empty() ? "" : formatted(", in place of the unusable {}", join(replaced, " "));
  const bool is_announced = problem.machine.settings.allows(Grade::safe);
  return {plan, formatted("configured with {}{}", options, instead),
          formatted("give cmake {}; under pip, CMAKE_ARGS often reaches it",
                    is_announced ? "those options" : options)};
}

// CMake's own search, its FindCUDAToolkit and torch's FindCUDA each look by themselves. The
// variables are for FindCUDA, which does not know the layout of conda's toolkit.
Change define(const Case& problem, const UseToolkit& fix) {
  const auto& toolkit = fix.toolkit;
  const auto above_include = path::parent(toolkit.include);
  return define(problem, DefineForCMake{{{"CMAKE_CUDA_COMPILER", toolkit.nvcc},
                                         {"CUDAToolkit_ROOT", toolkit.root},
                                         {"CUDA_TOOLKIT_ROOT_DIR", toolkit.root}},
                                        {{"CUDA_INC_PATH", above_include},
                                         {"CUDA_LIB_PATH", above_include},
                                         {"CUDA_PATH", toolkit.root}}});
}

Change define(const Case& problem, const UseCompilers& fix) {
  DefineForCMake options;
  for (const auto& [old, compiler] : fix.swaps) {
    if (old.role == Role::c) {
      options.entries["CMAKE_C_COMPILER"] = c_compiler_beside(compiler.path);
      continue;
    }
    // Some projects hand their C++ compiler to nvcc, whatever the option for its host says.
    const auto* host = "CMAKE_CUDA_HOST_COMPILER";
    const bool is_cxx =
        old.role == Role::cxx || value_of(definitions_in(problem.plan), host) == compiler.path;
    options.entries[is_cxx ? "CMAKE_CXX_COMPILER" : host] = compiler.path;
    if (old.role == Role::nvcc_host) options.variables = variables_without_host(problem.machine);
  }
  return define(problem, options);
}

// "80-real;90" for 8.0 and 9.0+PTX.
std::string cmake_architectures(const Archs& archs) {
  Strings names;
  for (const auto& arch : archs) {
    const bool has_both = has(archs, Arch{arch.number, arch.suffix, !arch.is_ptx});
    const auto* part = has_both ? "" : arch.is_ptx ? "-virtual" : "-real";
    add_once(names, formatted("{}{}{}", arch.number, arch.suffix, part));
  }
  return join(names, ";");
}

Change define(const Case& problem, const UseArchitectures& fix) {
  const auto& archs = fix.archs;
  CMakeEntries values{{"TORCH_CUDA_ARCH_LIST", arch_list_text(archs)}};
  const auto given = read_cmake_call(problem.request.commands.front()).definitions;
  if (given.count("TORCH_CUDA_ARCH_LIST") > 0) values.clear();
  // torch ignores CMake's own list, so that one is set only if CMake has complained.
  if (problem.diagnostic().subject != "TORCH_CUDA_ARCH_LIST") {
    values["CMAKE_CUDA_ARCHITECTURES"] = cmake_architectures(archs);
    values["TORCHMEND_CUDA_ARCHITECTURES"] = cmake_architectures(archs);
  }
  return define(problem, DefineForCMake{values});
}

Change define(const Case& problem, const UseNinja& fix) {
  return define(problem, DefineForCMake{{{"CMAKE_MAKE_PROGRAM", fix.path}}});
}

template <typename OtherFix>
Change define(const Case& /*problem*/, const OtherFix& /*fix*/) {
  return {};
}

Change apply_to_cmake(const Case& problem, const Fix& fix) {
  return std::visit([&](const auto& what) { return define(problem, what); }, fix.what);
}

}  // namespace

FrontEnd cmake_definitions() {
  return {tools_of_cmake, apply_to_cmake};
}

}  // namespace torchmend
