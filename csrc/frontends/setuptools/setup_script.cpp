#include "frontends/setuptools/setup_script.hpp"

#include "port/build_script.hpp"
#include "toolchain/advice.hpp"
#include "toolchain/toolkits.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr int kDeepestFolder = 8;
constexpr int kMostFolders = 2000;
constexpr const char* kChange =
    "run the setup script again with torch.cuda.is_available() answered yes";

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

bool has_usable_toolkit(Machine& machine) {
  const auto& toolkits = find_toolkits(machine);
  return std::any_of(toolkits.begin(), toolkits.end(), [&](const Toolkit& toolkit) {
    return toolkit.problem.empty() && misfit(toolkit, machine.context.torch).empty();
  });
}

// The project's own switch, such as FORCE_CUDA; "" if it reads none.
std::string forcing_variable(Machine& machine, const std::string& script) {
  const port::BuildScript text(machine.system.read(script).value_or(""));
  std::string best;
  for (const auto& name : text.variables_read()) {
    if (!contains(name, "FORCE") || !contains_any(name, {"CUDA", "GPU"})) continue;
    if (best.empty() || name.size() < best.size()) best = name;  // not FORCE_ONLY_CUDA
  }
  return best;
}

Repair repair_of(const std::string& cause, const std::string& variable, Grade grade,
                 Outcome outcome) {
  const auto fix = variable.empty()
                       ? "in setup.py, test torch.utils.cpp_extension.CUDA_HOME in place of "
                         "torch.cuda.is_available(), and set TORCH_CUDA_ARCH_LIST"
                       : formatted("export {}=1, and set TORCH_CUDA_ARCH_LIST", variable);
  const auto change =
      outcome == Outcome::proposed ? kChange : replace_all(kChange, "run the", "ran the");
  return {Code::gpu_not_visible, grade, cause, change, fix, outcome};
}

Report after_second_run(const SetupRun& run, Diagnostic diagnostic, const std::string& variable) {
  const auto grade = run.first_error.empty() ? Grade::risky : Grade::safe;
  if (run.error.empty()) {
    return {true, {diagnostic}, {repair_of(diagnostic.message, variable, grade, Outcome::applied)}};
  }
  // Any other error would also stop the script on a machine with a GPU, and Python has already
  // shown it.
  if (!contains_any(run.error, {"NVIDIA driver", "CUDA GPUs", "CUDA driver", "device id"}))
    return {};
  diagnostic.evidence = run.error;
  diagnostic.notes.emplace_back("told that there is one, the script went on to ask the GPU itself");
  diagnostic.help =
      "install where a GPU is visible, or edit the script to take its architectures "
      "from TORCH_CUDA_ARCH_LIST";
  return {false, {diagnostic}, {repair_of(diagnostic.message, variable, grade, Outcome::failed)}};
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
  const auto variable = forcing_variable(machine, run.script);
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
  if (!has_usable_toolkit(machine)) {
    if (!has_failed) return {};  // a build for the CPU is all that this machine can make
    diagnostic.notes.emplace_back("nvcc needs no GPU, but no CUDA toolkit fits this torch");
    diagnostic.help = advise_toolkit(machine, *cuda);
    return {false, {false, {diagnostic}}};
  }
  const auto grade = has_failed ? Grade::safe : Grade::risky;
  if (run.can_run_again && machine.settings.allows(grade)) return {true};
  if (!has_failed) diagnostic.severity = Severity::warning;
  if (!variable.empty()) {
    diagnostic.help = formatted("to build them, install again with {}=1", variable);
  } else if (run.can_run_again) {
    diagnostic.help =
        formatted("to build them, install again with TORCHMEND_REPAIR={}", name_of(grade));
  } else {
    diagnostic.help = "to build them, install again where a GPU is visible";
  }
  if (!has_failed) {
    diagnostic.help += "; pip needs --force-reinstall --no-deps --no-cache-dir for that";
  }
  return {false, {!has_failed, {diagnostic}}};
}

}  // namespace torchmend
