// Repairs for missing headers: adds a folder with CUDA's, or points out an empty git submodule.

#include "repair/repairs.hpp"
#include "toolchain/advice.hpp"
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

MaybeRemedy add_cuda_headers(const Case& problem) {
  auto& machine = problem.machine;
  auto& diagnostic = problem.diagnostic();
  const auto& header = diagnostic.subject;
  const auto toolkit = toolkit_in_use(machine, problem.plan);
  const bool uses_nvcc = problem.plan.first(StepKind::cuda) != nullptr && toolkit.version;
  const auto cuda = uses_nvcc ? toolkit.version : machine.context.torch.cuda;
  if (problem.step() == nullptr || header.empty() || !cuda) return std::nullopt;
  const auto present = values_of(problem.step()->options(), {"-I", "-isystem"});
  for (const auto& folder : cuda_include_folders(machine, toolkit)) {
    if (!machine.system.exists(path::join(folder, header)) || has(present, folder)) continue;
    const bool is_nvccs_own = uses_nvcc && path::is_under(folder, toolkit.root);
    const int major = is_nvccs_own ? cuda->major_part() : cuda_major_of_folder(machine, folder);
    if (major != cuda->major_part()) {
      diagnostic.notes.push_back(formatted("turned down {}: it is not known to be of CUDA {}",
                                           folder, cuda->major_part()));
      continue;
    }
    // The folder goes last in the command, so that it supplies only the headers that are missing.
    auto plan = problem.plan;
    for (auto& step : plan.steps) {
      if (step.kind == problem.step()->kind) step.add({"-isystem", folder});
    }
    plan.relies_on.push_back(path::join(folder, header));
    if (!toolkit.include.empty()) plan.relies_on.push_back(toolkit.include);
    return remedy_for(problem, plan, "added the headers in " + folder,
                      prepending("CPLUS_INCLUDE_PATH", folder));
  }
  diagnostic.notes.emplace_back(
      "looked in the CUDA toolkits, the Python environment and pip's nvidia packages");
  diagnostic.help = advise_cuda_header(machine, header, *cuda);
  return std::nullopt;
}

MaybeRemedy advise_on_submodule(const Case& problem) {
  auto& system = problem.machine.system;
  if (problem.step() == nullptr) return std::nullopt;
  auto wanted = values_of(problem.step()->options(), {"-I", "-isystem"});
  const auto source = path::join(problem.plan.directory, problem.step()->source());
  wanted.push_back(path::join(path::parent(source), problem.diagnostic().subject));
  const auto project = superproject_of(system, path::parent(source));
  if (project.empty()) {
    auto& help = problem.diagnostic().help;
    if (problem.diagnostic().code == Code::header_missing && contains(help, "submodule")) {
      help = "install it, or add the folder that holds it to the include paths";
    }
    return std::nullopt;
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
    problem.diagnostic().notes.push_back(formatted("the git submodule {} is empty", module));
    problem.diagnostic().help = formatted(
        "fetch it: cd {} && git submodule update --init --recursive", shell_quote(project));
  }
  return std::nullopt;
}

}  // namespace torchmend
