#include "frontends/setuptools/setup_script.hpp"

#include "engine/repair_loop.hpp"
#include "toolchain/toolkits.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr int kDeepestFolder = 8;
constexpr int kMostFolders = 2000;

bool has_cuda_source(const Strings& files) {
  return std::any_of(files.begin(), files.end(),
                     [](const std::string& file) { return ends_with(file, ".cu"); });
}

bool holds_cuda_source(System& system, const std::string& folder, int depth, int& budget) {
  if (depth > kDeepestFolder || --budget < 0) return false;
  const auto names = system.list(folder);
  if (has(names, "pyvenv.cfg") || has(names, "conda-meta")) return false;
  return has_cuda_source(names) || std::any_of(names.begin(), names.end(), [&](const auto& name) {
           const auto child = path::join(folder, name);
           return !starts_with(name, ".") && system.is_directory(child) &&
                  holds_cuda_source(system, child, depth + 1, budget);
         });
}

// The project's own switch, such as FORCE_CUDA; "" if it reads none.
std::string forcing_variable(const SetupRun& run) {
  std::string best;
  for (const auto& name : run.variables_read) {
    if (!contains(name, "FORCE") || !contains_any(name, {"CUDA", "GPU"})) continue;
    if (best.empty() || name.size() < best.size()) best = name;  // not FORCE_ONLY_CUDA
  }
  return best;
}

Change answering_yes(const std::string& variable) {
  return {Plan{}, "ran the setup script again with torch.cuda.is_available() answered yes",
          variable.empty() ? "in setup.py, test torch.utils.cpp_extension.CUDA_HOME in place of "
                             "torch.cuda.is_available(), and set TORCH_CUDA_ARCH_LIST"
                           : formatted("export {}=1, and set TORCH_CUDA_ARCH_LIST", variable)};
}

// Where the script will not be run again, this tells the user how to get the same.
Change apply_to_script(const SetupRun& run, const std::string& variable, const Case& problem,
                       const Fix& fix) {
  if (run.can_run_again && problem.machine.settings.allows(fix.grade))
    return answering_yes(variable);
  const auto how = !variable.empty()   ? formatted("with {}=1", variable)
                   : run.can_run_again ? formatted("with TORCHMEND_REPAIR={}", name_of(fix.grade))
                                       : "where a GPU is visible";
  const auto* anew = "; pip needs --force-reinstall --no-deps --no-cache-dir for that";
  return {std::nullopt, "",
          formatted("to build them, install again {}{}", how, problem.finding.is_flaw ? anew : "")};
}

Report after_second_run(const SetupRun& run, Diagnostic diagnostic, const std::string& variable) {
  const auto change = answering_yes(variable);
  const Repair repair{diagnostic.code,      run.first_error.empty() ? Grade::risky : Grade::safe,
                      diagnostic.message,   change.description,
                      change.permanent_fix, run.error.empty() ? Outcome::applied : Outcome::failed};
  diagnostic.is_repaired = run.error.empty();
  if (run.error.empty()) return {true, {diagnostic}, {repair}};
  // Any other error would also stop the script on a machine with a GPU, and Python has already
  // shown it.
  if (!contains_any(run.error, {"NVIDIA driver", "CUDA GPUs", "CUDA driver", "device id"}))
    return {};
  diagnostic.evidence = run.error;
  diagnostic.notes.emplace_back("told that there is one, the script went on to ask the GPU itself");
  diagnostic.help =
      "install where a GPU is visible, or edit the script to take its architectures "
      "from TORCH_CUDA_ARCH_LIST";
  return {false, {diagnostic}, {repair}};
}

}  // namespace

SetupVerdict judge_setup_run(Machine& machine, const SetupRun& run) {
  const auto& cuda = machine.context.torch.cuda;
  const bool has_failed = !(run.was_told_yes ? run.first_error : run.error).empty();
  Diagnostic diagnostic{Code::gpu_not_visible,
                        has_failed ? "the setup script failed after it saw no GPU"
                                   : "the setup script saw no GPU, and left out its CUDA sources",
                        run.script};
  diagnostic.file = run.script;
  const auto variable = forcing_variable(run);
  if (run.was_told_yes) return {false, after_second_run(run, diagnostic, variable)};

  int budget = kMostFolders;
  if (!cuda || has_cuda_source(run.sources) ||
      !holds_cuda_source(machine.system, path::parent(run.script), 0, budget)) {
    return {};
  }
  // Some projects ship CUDA sources that they only ever compile at run time.
  const auto text = machine.system.read(run.script).value_or("");
  if (!has_failed && !contains_any(text, {"CUDAExtension", ".cu'", ".cu\""})) return {};
  diagnostic.evidence = run.error;
  // Without a toolkit, a build for the CPU is all that this machine can make.
  if (!has_failed && !has_fitting_toolkit(machine)) return {};
  Attempt attempt;
  if (has_failed) attempt.add_failure(diagnostic);
  if (!has_failed) attempt.flaws = {diagnostic};
  const auto apply = [&](const Case& problem, const Fix& fix) {
    return apply_to_script(run, variable, problem, fix);
  };
  const auto found = answer(machine, attempt, {given_tools({}), apply});
  return {found.fix.has_value(), found.fix ? Report{} : found.report};
}

}  // namespace torchmend
