// Chooses a folder with NVIDIA's or Python's headers, or points out an empty git submodule.

#include "diagnose/known_includes.hpp"
#include "repair/choosers.hpp"
#include "toolchain/cuda_parts.hpp"
#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The nearest folder at or above `start` that has a .gitmodules file; "" if none has.
std::string superproject_of(System& system, std::string start) {
  for (; path::is_absolute(start) && start != "/"; start = path::parent(start)) {
    if (system.exists(path::join(start, ".gitmodules"))) return start;
  }
  return "";
}

}  // namespace

Choice add_cuda_headers(const Case& problem) {
  auto& machine = problem.machine;
  const auto& tools = problem.tools;
  const auto& header = problem.diagnostic().subject;
  const auto toolkit = tools.toolkit.value_or(Toolkit{});
  const bool uses_nvcc = !tools.nvcc.empty() && toolkit.version;
  const auto cuda = uses_nvcc ? toolkit.version : machine.context.torch.cuda;
  if (!tools.include_folders || header.empty() || !cuda) return {};
  Choice choice;
  for (const auto& folder : cuda_include_folders(machine, toolkit)) {
    const auto file = path::join(folder, header);
    if (!machine.system.exists(file) || has(*tools.include_folders, folder)) continue;
    const bool is_nvccs_own = uses_nvcc && path::is_under(folder, toolkit.root);
    if (is_nvccs_own || cuda_major_of_folder(machine, folder) == cuda->major_part()) {
      choice.fix = Fix{AddHeaders{folder}};
      choice.fix->relies_on = {file};
      if (!toolkit.include.empty()) choice.fix->relies_on.push_back(toolkit.include);
      return choice;
    }
    choice.notes.push_back(
        formatted("turned down {}: it is not known to be of CUDA {}", folder, cuda->major_part()));
  }
  choice.notes.emplace_back(
      "looked in the CUDA toolkits, the Python environment and pip's nvidia packages");
  choice.advice = InstallCudaHeader{header, *cuda};
  return choice;
}

Choice add_headers_of_wheel(const Case& problem) {
  const auto& header = problem.diagnostic().subject;
  const auto cuda = problem.cuda();
  // Any release of those libraries has such a header, and it takes more to choose the right one.
  if (!problem.tools.include_folders || !cuda || is_often_a_submodule(header)) return {};
  Choice choice;
  for (const auto& [folder, cuda_major] : find_in_nvidia_wheels(problem.machine, header)) {
    if (has(*problem.tools.include_folders, folder)) continue;
    if (cuda_major == 0 || cuda_major == cuda->major_part()) {
      choice.fix = Fix{AddHeaders{folder}};
      choice.fix->relies_on = {path::join(folder, header)};
      return choice;
    }
    choice.notes.push_back(formatted("turned down {}: it belongs to CUDA {}, not {}", folder,
                                     cuda_major, cuda->major_part()));
  }
  if (is_one_of(header, {"nccl.h", "nccl_device.h", "nvshmem.h", "nvshmemx.h"})) {
    choice.advice = InstallCudaHeader{header, *cuda};
  }
  return choice;
}

Choice add_python_headers(const Case& problem) {
  auto& machine = problem.machine;
  if (!problem.tools.include_folders) return {};
  const auto folder = private_python_headers(machine);
  if (folder.empty() || has(*problem.tools.include_folders, folder)) {
    return {std::nullopt, InstallPythonHeaders{},
            notes_on_private_toolchains(machine, Tool::python_headers)};
  }
  Fix fix{AddHeaders{folder, true}};
  fix.relies_on = {path::join(folder, "Python.h"), machine.context.python.include};
  return {fix};
}

// Torch takes each letter of extra_include_paths="include" for a folder.
Choice add_folder_given_as_string(const Case& problem) {
  const auto& header = problem.diagnostic().subject;
  if (!problem.request.is_jit || !problem.tools.include_folders || header.empty()) return {};
  for (const auto& folder : problem.request.paths) {
    const bool holds_it = problem.machine.system.is_file(path::join(folder, header));
    if (!holds_it || has(*problem.tools.include_folders, folder)) continue;
    auto plan = problem.plan;
    for (auto& step : plan.steps) {
      if (step.compiles()) step.add({"-I" + folder});
    }
    return editing(problem.plan, plan,
                   formatted("searched {}, which was given as a string", folder),
                   "pass extra_include_paths as a list of strings");
  }
  return {};
}

Choice advise_on_submodule(const Case& problem) {
  auto& system = problem.machine.system;
  if (problem.step() == nullptr) return {};
  auto wanted = values_of(problem.step()->options(), {"-I", "-isystem"});
  const auto source = path::join(problem.plan.directory, problem.step()->source());
  wanted.push_back(path::join(path::parent(source), problem.diagnostic().subject));
  const auto project = superproject_of(system, path::parent(source));
  if (project.empty()) {
    // A log alone cannot show that there are no submodules, so its help offers them.
    if (!is_often_a_submodule(problem.diagnostic().subject)) return {};
    return {std::nullopt, "install it, or add the folder that holds it to the include paths"};
  }
  for (const auto& line :
       split(system.read(path::join(project, ".gitmodules")).value_or(""), "\n")) {
    if (trim(before(line, "=")) != "path") continue;
    const auto module = path::join(project, trim(after(line, "=")));
    const auto is_needed = [&](const std::string& place) {
      const auto folder = path::normal(path::join(problem.plan.directory, place));
      return path::is_under(folder, module) ||
             path::is_under(path::join(folder, problem.diagnostic().subject), module);
    };
    if (!system.list(module).empty() || std::none_of(wanted.begin(), wanted.end(), is_needed)) {
      continue;
    }
    const auto command =
        formatted("cd {} && git submodule update --init --recursive", shell_quote(project));
    return {
        std::nullopt, "fetch it: " + command, {formatted("the git submodule {} is empty", module)}};
  }
  return {};
}

}  // namespace torchmend
