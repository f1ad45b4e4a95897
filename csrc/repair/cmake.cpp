#include "repair/cmake.hpp"

#include "model/cmake.hpp"
#include "repair/repairs.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/packages.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// What the failed run had chosen, with the command's -D options on top.
CMakeEntries entries_of(const Case& problem) {
  const auto cache = path::join(problem.request.directory, "CMakeCache.txt");
  return overlaid(read_cmake_cache(problem.machine.system.read(cache).value_or("")),
                  read_cmake_call(texts_of(problem.plan.steps.front().command)).definitions);
}

// Nothing if the command has these values already.
MaybeRemedy defining(const Case& problem, const CMakeEntries& values, Grade grade = Grade::safe) {
  auto plan = problem.plan;
  auto& step = plan.steps.front();
  const auto current = read_cmake_call(texts_of(step.command)).definitions;
  const auto users = read_cmake_call(problem.request.commands.front()).definitions;
  Strings added;
  Strings replaced;
  for (const auto& [name, value] : values) {
    if (current.count(name) > 0 && current.at(name) == value) continue;
    step.add({formatted("-D{}={}", name, value)});
    if (!starts_with(name, "TORCHMEND_")) added.push_back(step.command.back().spelling);
    if (users.count(name) > 0) {
      replaced.push_back(shell_quote(formatted("-D{}={}", name, users.at(name))));
    }
  }
  if (step == problem.plan.steps.front()) return std::nullopt;
  const auto options = join(added, " ");
  const auto instead =
      replaced.empty() ? "" : formatted(", in place of the unusable {}", join(replaced, " "));
  return remedy_for(problem, plan, formatted("configured with {}{}", options, instead),
                    "give cmake those options; under pip, CMAKE_ARGS often reaches it", grade);
}

// The commands that the failed run's choices lead to. A build's repairs are tried on these.
Plan typical_build(const Case& problem) {
  auto& machine = problem.machine;
  const auto entries = entries_of(problem);
  const auto chosen = [&](const char* entry, const char* variable, const std::string& fallback) {
    for (const auto& value : {found_value(entries, entry), machine.context.variable(variable)}) {
      if (!value.empty()) return value;
    }
    return fallback;
  };
  const auto standard = formatted("-std=c++{}", std::max(least_torch_standard(machine), 17));
  const auto cxx = literals({chosen("CMAKE_CXX_COMPILER", "CXX", "c++"), standard});
  const auto host = chosen("CMAKE_CUDA_HOST_COMPILER", "CUDAHOSTCXX", "gcc");
  const auto nvcc = chosen("CMAKE_CUDA_COMPILER", "CUDACXX", "nvcc");
  auto plan = problem.plan;
  plan.steps = {{StepKind::cxx, cxx, {"source.cpp"}},
                {StepKind::cuda, literals({nvcc, "-ccbin", host}), {"source.cu"}},
                {StepKind::cxx, literals({chosen("CMAKE_C_COMPILER", "CC", "cc")}), {"source.c"}}};
  return plan;
}

MaybeRemedy on_typical_build(const Case& problem, MaybeRemedy (*repair)(const Case&),
                             std::size_t step) {
  auto request = problem.request;
  request.refusals[TorchCheck::architectures] = problem.diagnostic().message;
  Finding finding{problem.diagnostic(), step};
  auto remedy =
      repair({request, problem.machine, typical_build(problem), finding, problem.step_errors});
  problem.diagnostic() = finding.diagnostic;
  return remedy;
}

// CMake's own search, its FindCUDAToolkit and torch's FindCUDA each look by themselves.
MaybeRemedy pin_toolkit(const Case& problem, const Toolkit& toolkit, Grade grade) {
  auto remedy = defining(problem,
                         {{"CMAKE_CUDA_COMPILER", toolkit.nvcc},
                          {"CUDAToolkit_ROOT", toolkit.root},
                          {"CUDA_TOOLKIT_ROOT_DIR", toolkit.root}},
                         grade);
  if (!remedy) return std::nullopt;
  // FindCUDA does not know the layout of conda's toolkit.
  for (const auto* name : {"CUDA_INC_PATH", "CUDA_LIB_PATH"}) {
    remedy->plan.environment[name] = path::parent(toolkit.include);
  }
  remedy->plan.environment["CUDA_PATH"] = toolkit.root;
  return remedy;
}

MaybeRemedy choose_toolkit(const Case& problem) {
  auto& machine = problem.machine;
  const auto current = toolkit_in_use(machine, typical_build(problem));
  const bool fits = misfit(current, machine.context.torch).empty();
  const bool is_too_old = problem.diagnostic().code == Code::toolkit_too_old;
  if (fits && !is_too_old) return pin_toolkit(problem, current, Grade::safe);
  const auto other = on_typical_build(problem, fits ? use_newer_toolkit : use_fitting_toolkit, 1);
  if (!other) return std::nullopt;
  return pin_toolkit(problem, inspect_toolkit(machine, other->plan.choices.toolkit),
                     other->repair.grade);
}

MaybeRemedy choose_host_compiler(const Case& problem) {
  const auto other = on_typical_build(problem, use_other_compiler, 1);
  if (!other) return std::nullopt;
  const auto compiler = other->plan.choices.compilers.at(Dialect::nvcc);
  auto remedy = defining(problem, {{"CMAKE_CUDA_HOST_COMPILER", compiler}});
  // Some projects hand their C++ compiler to nvcc, whatever that option says.
  if (!remedy) remedy = defining(problem, {{"CMAKE_CXX_COMPILER", compiler}});
  if (remedy) remedy->plan.environment = other->plan.environment;
  return remedy;
}

MaybeRemedy choose_compilers(const Case& problem) {
  auto& machine = problem.machine;
  const auto steps = typical_build(problem).steps;
  const bool is_cxx_fine = inspect_compiler(machine, steps[0].program()).problem.empty() &&
                           problem.diagnostic().code != Code::compiler_too_old;
  CMakeEntries values;
  if (machine.which(steps[2].program()).empty() && !find_c_compiler(machine).empty()) {
    values["CMAKE_C_COMPILER"] = find_c_compiler(machine);
  }
  if (!is_cxx_fine) {
    const auto other = on_typical_build(problem, use_other_compiler, 0);
    if (!other) return std::nullopt;
    values["CMAKE_CXX_COMPILER"] = other->plan.choices.compilers.at(Dialect::gcc);
  }
  if (!values.empty()) return defining(problem, values);
  const bool lacks_host = machine.which(host_compiler_of(machine, steps[1])).empty();
  return lacks_host ? choose_host_compiler(problem) : std::nullopt;
}

// "80-real;90" for 8.0 and 9.0+PTX.
std::string cmake_architectures(const Targets& targets) {
  Strings names;
  for (const auto& target : targets) {
    const bool has_both = has(targets, Target{target.number, target.suffix, !target.is_ptx});
    const auto* part = has_both ? "" : target.is_ptx ? "-virtual" : "-real";
    add_once(names, formatted("{}{}{}", target.number, target.suffix, part));
  }
  return join(names, ";");
}

MaybeRemedy choose_architectures(const Case& problem) {
  const auto other = on_typical_build(problem, supply_architectures, 1);
  if (!other) return std::nullopt;
  const auto targets = targets_of(other->plan.steps[1].command);
  CMakeEntries values{{"TORCH_CUDA_ARCH_LIST", target_list_text(targets)}};
  const auto given = read_cmake_call(problem.request.commands.front()).definitions;
  if (given.count("TORCH_CUDA_ARCH_LIST") > 0) values.clear();
  // torch ignores CMake's own list, so that one is set only if CMake has complained.
  if (problem.diagnostic().subject != "TORCH_CUDA_ARCH_LIST") {
    values["CMAKE_CUDA_ARCHITECTURES"] = cmake_architectures(targets);
    values["TORCHMEND_CUDA_ARCHITECTURES"] = cmake_architectures(targets);
  }
  return defining(problem, values);
}

MaybeRemedy name_torch(const Case& problem) {
  const auto& root = problem.machine.context.torch.root;
  const auto folder = path::join(root, "share/cmake/Torch");
  if (root.empty() || !problem.machine.system.exists(path::join(folder, "TorchConfig.cmake"))) {
    problem.diagnostic().help = "install torch in this environment first";
    return std::nullopt;
  }
  auto remedy = defining(problem, {{"Torch_DIR", folder}});
  // conda's torch looks for further packages of its environment, such as protobuf.
  const auto& context = problem.machine.context;
  if (remedy && problem.machine.system.exists(path::join(context.python.prefix, "conda-meta"))) {
    auto prefixes = split(context.variable("CMAKE_PREFIX_PATH"), ":");
    add_once(prefixes, context.python.prefix);
    remedy->plan.environment["CMAKE_PREFIX_PATH"] = join(prefixes, ":");
  }
  return remedy;
}

// NVTX has been headers alone since version 3, and torch's library brings what it needs itself.
MaybeRemedy stand_in_for_nvtx(const Case& problem) {
  auto remedy = defining(problem, {{"TORCHMEND_EMPTY_NVTX", "ON"}});
  if (!remedy) return std::nullopt;
  remedy->repair.description = "gave torch's CMake files an empty CUDA::nvToolsExt";
  remedy->repair.permanent_fix =
      "upgrade torch, or write before find_package(Torch): add_library(CUDA::nvToolsExt INTERFACE "
      "IMPORTED), and set(LIBNVTOOLSEXT CUDA::nvToolsExt)";
  return remedy;
}

// A toolkit may be little more than nvcc, while torch's wheels hold the libraries.
MaybeRemedy supply_cuda_libraries(const Case& problem) {
  auto& machine = problem.machine;
  const auto entries = entries_of(problem);
  const auto plan = typical_build(problem);
  const auto cuda = cuda_of_build(machine, plan);
  CMakeEntries values;
  for (const auto& name : Strings{"cudart", "cublas", "cublasLt", "cufft", "curand", "nvrtc",
                                  "cuda_driver", problem.diagnostic().subject}) {
    const auto entry = formatted("CUDA_{}_LIBRARY", name);
    if (entries.count(entry) == 0 || !found_value(entries, entry).empty()) continue;
    const auto search = find_library(machine, plan, name == "cuda_driver" ? "cuda" : name,
                                     cuda ? cuda->major_part() : 0);
    const auto is_fit = [](const Library& library) { return library.problem.empty(); };
    const auto library = std::find_if(search.candidates.begin(), search.candidates.end(), is_fit);
    if (library != search.candidates.end()) {
      values[entry] = library->path;
    } else if (name == "cuda_driver" && entries.count("CUDA_CUDA_LIB") > 0) {
      values["CUDA_CUDA_LIB"] = "";  // older torches link every extension with the driver
    }
  }
  return defining(problem, values);
}

MaybeRemedy supply_package(const Case& problem) {
  const auto& package = problem.diagnostic().subject;
  if (package == "Torch") return name_torch(problem);
  if (package == "nvToolsExt") return stand_in_for_nvtx(problem);
  const bool is_of_cuda = is_cuda_library(package) || starts_with(package, "cuda");
  return is_of_cuda ? supply_cuda_libraries(problem) : std::nullopt;
}

MaybeRemedy name_ninja(const Case& problem) {
  const auto other = use_installed_ninja(problem);
  return other ? defining(problem, {{"CMAKE_MAKE_PROGRAM", other->plan.ninja}}) : std::nullopt;
}

}  // namespace

std::optional<Remedy> find_cmake_remedy(const Case& problem) {
  switch (problem.diagnostic().code) {
    case Code::toolkit_not_found:
    case Code::toolkit_mismatch:
    case Code::toolkit_too_old:
      return choose_toolkit(problem);
    case Code::compiler_too_new:
    case Code::toolchain_clash:
      return choose_host_compiler(problem);
    case Code::compiler_not_found:
    case Code::compiler_too_old:
      return choose_compilers(problem);
    case Code::arch_unset:
      return choose_architectures(problem);
    case Code::cmake_package_missing:
      return supply_package(problem);
    case Code::ninja_not_found:
      return name_ninja(problem);
    case Code::dependency_version:
      if (problem.diagnostic().subject != "cmake_minimum_required") return std::nullopt;
      return defining(problem, {{"CMAKE_POLICY_VERSION_MINIMUM", "3.5"}});
    default:
      return std::nullopt;
  }
}

}  // namespace torchmend
