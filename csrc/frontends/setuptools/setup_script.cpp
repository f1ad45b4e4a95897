#include "frontends/setuptools/setup_script.hpp"

#include "engine/repair_loop.hpp"
#include "inspect/loadability.hpp"
#include "preflight/user_archs.hpp"
#include "repair/wording.hpp"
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

Diagnostic cause_in(const SetupRun& run, Code code, std::string message, std::string subject) {
  Diagnostic cause{code, std::move(message), std::move(subject)};
  cause.file = run.script;
  cause.evidence = run.error;
  return cause;
}

Plan setting(const Strings& assignments) {
  Plan plan;
  for (const auto& each : assignments) {
    plan.environment[std::string(before(each, "="))] = after(each, "=");
  }
  return plan;
}

std::string shown(const Plan& plan) {
  Strings words;
  for (const auto& [name, value] : plan.environment) {
    const auto last = value.substr(value.rfind(':') + 1);
    words.push_back(name == "PATH" ? "PATH=\"$PATH\":" + shell_quote(last)
                                   : name + "=" + shell_quote(value));
  }
  return join(words, " ");
}

// Puts the cause to the loop. `open_gate` gives the change that a fix would be for this script.
SetupVerdict put_to_loop(Machine& machine, const Attempt& attempt, const Tools& tools,
                         const std::function<Change(const Case&, const Fix&)>& open_gate) {
  Environment variables;
  const auto apply = [&](const Case& problem, const Fix& fix) {
    auto change = open_gate(problem, fix);
    if (change.plan) variables = change.plan->environment;
    return change;
  };
  auto [fix, report] = answer(machine, attempt, {given_tools(tools), apply});
  return {fix.has_value(), report, variables};
}

Attempt failed_with(const Diagnostic& cause) {
  Attempt attempt;
  attempt.add_failure(cause);
  return attempt;
}

SetupVerdict judge_old_toolkit(Machine& machine, const SetupRun& run) {
  const auto least = Version::parse(run.least_cuda);
  Tools tools;
  tools.toolkit = inspect_toolkit(machine, machine.context.torch.cuda_home);
  const auto version = tools.toolkit->version;
  if (!least || !version || !(*version < *least)) return {};  // the test was of something else
  const auto message = formatted("the setup script needs CUDA {} or newer, and found {}",
                                 least->text(), tools.toolkit->label());
  const auto cause = cause_in(run, Code::toolkit_too_old, message, "CUDA " + least->text());
  const auto open_gate = [&](const Case& problem, const Fix& fix) -> Change {
    const auto* use = fix.as<UseToolkit>();
    if (use == nullptr) return {};
    // Some scripts run the nvcc that is on PATH.
    const auto bin = path::parent(use->toolkit.nvcc);
    auto plan = setting({"CUDA_HOME=" + use->toolkit.root});
    const auto lasting = formatted("export {}; {}", shown(plan), prepending("PATH", bin));
    if (!run.can_run_again) return {std::nullopt, "", lasting};
    plan.environment["PATH"] = bin + ":" + problem.machine.context.variable("PATH");
    return {plan, "ran the setup script again with " + use->toolkit.label(), lasting};
  };
  return put_to_loop(machine, failed_with(cause), tools, open_gate);
}

SetupVerdict judge_prebuilt_wheel(Machine& machine, const SetupRun& run) {
  auto message = formatted("the setup script could not download {}", run.wheel);
  if (run.error.empty()) {
    std::optional<Diagnostic> obstacle;
    for (const auto& library : run.wheel_libraries) {
      if (!obstacle) obstacle = torch_obstacle(machine, library, run.wheel_libraries);
    }
    if (!obstacle || has_fitting_library(machine, run.wheel_libraries)) return {};
    message = formatted("the wheel that the setup script downloaded cannot load with torch {}: {}",
                        machine.context.torch.version, obstacle->message);
  }
  const auto open_gate = [&](const Case& /*problem*/, const Fix& /*fix*/) -> Change {
    const auto plan = setting({run.build_switch});
    return {run.can_run_again ? std::optional(plan) : std::nullopt,
            formatted("ran the setup script again with {}, to compile the package", shown(plan)),
            "export " + shown(plan)};
  };
  const auto cause = cause_in(run, Code::wheel_download, message, run.wheel);
  return put_to_loop(machine, failed_with(cause), {}, open_gate);
}

// Of the GPUs that the package is for; empty if nothing names them.
std::vector<int> wanted_capabilities(Machine& machine) {
  std::vector<int> numbers;
  for (const auto& arch : user_archs(machine, {})) add_once(numbers, arch.number);
  return numbers;
}

// The project's own way to build for a GPU that it cannot see. Empty if it has none.
Strings gpu_switches(Machine& machine, const SetupRun& run) {
  Strings switches;
  if (!run.cuda_switch.empty()) switches.push_back(run.cuda_switch);
  Strings list;
  for (const int number : wanted_capabilities(machine)) {
    list.push_back(run.list_has_dots ? capability_text(number) : std::to_string(number));
  }
  if (!run.list_variable.empty() && !list.empty()) {
    switches.push_back(run.list_variable + "=" + join(list, run.list_separator));
  }
  return switches;
}

Toolkit fitting_toolkit(Machine& machine) {
  const auto& torch = machine.context.torch;
  const auto in_use =
      inspect_toolkit(machine, torch.cuda_home.empty() ? std::string(kNoToolkit) : torch.cuda_home);
  return misfit(in_use, torch).empty() ? in_use : find_toolkits(machine).front();
}

// Puts the toolkit where a script looks for it.
Strings toolkit_variables(Machine& machine) {
  const auto toolkit = fitting_toolkit(machine);
  Strings variables;
  if (machine.context.variable("CUDA_HOME").empty())
    variables.push_back("CUDA_HOME=" + toolkit.root);
  if (machine.which("nvcc").empty()) {
    variables.push_back(
        formatted("PATH={}:{}", machine.context.variable("PATH"), path::parent(toolkit.nvcc)));
  }
  return variables;
}

// A user who hides every GPU may mean to get the build for the CPU.
bool hides_gpus(const Context& context) {
  const auto found = context.environment.find("CUDA_VISIBLE_DEVICES");
  return found != context.environment.end() && is_one_of(trim(found->second), {"", "-1"});
}

constexpr const char* kWithList =
    "with TORCH_CUDA_ARCH_LIST set to the GPUs that will run them, such as \"8.0;9.0\"";
constexpr const char* kAnew = "; pip needs --force-reinstall --no-deps --no-cache-dir for that";

// Where the script will not be run again, this tells the user how to get the same.
std::string advise_on_gpu(const SetupRun& run, const Case& problem, const Fix& fix) {
  auto& machine = problem.machine;
  const auto switches = gpu_switches(machine, run);
  std::string how = "where a GPU is visible";
  if (run.can_run_again && machine.settings.allows(Grade::safe) && !hides_gpus(machine.context)) {
    how = kWithList;
  } else if (!switches.empty()) {
    how = "with " + shown(setting(switches));
  } else if (run.can_run_again) {
    how = formatted("with TORCHMEND_REPAIR={}", name_of(fix.grade));
  }
  return formatted("to build them, install again {}{}", how, problem.finding.is_flaw ? kAnew : "");
}

Change assume_gpu_in(const SetupRun& run, const Case& problem, const Fix& fix) {
  auto& machine = problem.machine;
  if (!run.can_run_again || !machine.settings.allows(fix.grade)) {
    return {std::nullopt, "", advise_on_gpu(run, problem, fix)};
  }
  const auto switches = gpu_switches(machine, run);
  auto variables = run.misses_toolkit ? toolkit_variables(machine) : Strings{};
  append(variables, switches);
  const auto plan = setting(variables);
  const auto* and_list =
      wanted_capabilities(machine).empty() ? ", and set TORCH_CUDA_ARCH_LIST" : "";
  if (!switches.empty()) {
    return {plan, "ran the setup script again with " + shown(plan),
            formatted("export {}{}", shown(plan), and_list)};
  }
  const auto also = plan.environment.empty() ? "" : ", and " + shown(plan);
  return {plan, "ran the setup script again, and told it that there is a GPU" + also,
          "in setup.py, test torch.utils.cpp_extension.CUDA_HOME in place of asking for a GPU, and "
          "leave the architectures to TORCH_CUDA_ARCH_LIST"};
}

SetupVerdict after_yes(Machine& machine, const SetupRun& run, Diagnostic cause) {
  // Any other error would also stop the script on a machine with a GPU, and Python has already
  // shown it.
  if (!contains_any(run.error, {"NVIDIA driver", "CUDA GPUs", "CUDA driver", "device id"})) {
    return {};
  }
  cause.notes.emplace_back("told that there is one, the script went on to ask the GPU itself");
  cause.help =
      "install where a GPU is visible, or edit the script to take its architectures from "
      "TORCH_CUDA_ARCH_LIST";
  if (wanted_capabilities(machine).size() != 1) {
    cause.help = "set TORCH_CUDA_ARCH_LIST to one architecture; or " + cause.help;
  }
  return {false, {false, {cause}}};
}

SetupVerdict after_failure_with_cuda(Diagnostic cause) {
  cause.severity = Severity::warning;
  cause.notes.emplace_back("torchmend tried to build them too, and that failed");
  cause.help = formatted("to get them, mend that failure and install again{}", kAnew);
  return {false, {true, {cause}}};
}

// False if the script has nothing to build with CUDA, or has left nothing out.
bool may_lack_cuda_sources(Machine& machine, const SetupRun& run) {
  const auto text = machine.system.read(run.script).value_or("");
  const bool has_failed = !run.error.empty();
  if (!machine.context.torch.cuda || has_cuda_source(run.sources)) return false;
  // The script of a subfolder may take its sources from above.
  if (has_failed && !(run.cuda_switch + run.list_variable).empty()) return true;
  int budget = kMostFolders;
  if (!holds_cuda_source(machine.system, path::parent(run.script), 0, budget)) return false;
  // Some projects ship CUDA sources that they only ever compile at run time. And without a
  // toolkit, a build for the CPU is all that this machine can make.
  const bool compiles_them = contains_any(text, {"CUDAExtension", ".cu'", ".cu\""}) ||
                             !(run.cuda_switch + run.list_variable).empty();
  return has_failed || (compiles_them && has_fitting_toolkit(machine));
}

SetupVerdict judge_unseen_toolkit(Machine& machine, const SetupRun& run) {
  const auto cause =
      cause_in(run, Code::toolkit_not_found,
               "the setup script found no nvcc, and left out its CUDA sources", run.script);
  if (run.has_failed_with_cuda) return after_failure_with_cuda(cause);
  if (!may_lack_cuda_sources(machine, run)) return {};
  const auto plan = setting(toolkit_variables(machine));
  if (plan.environment.empty()) return {};
  Tools tools;
  tools.toolkit = fitting_toolkit(machine);
  tools.searches_for_toolkit = true;
  const auto open_gate = [&](const Case& /*problem*/, const Fix& fix) -> Change {
    if (fix.as<UseToolkit>() == nullptr) return {};
    const bool may_run =
        run.can_run_again && machine.settings.allows(Grade::safe) && !hides_gpus(machine.context);
    if (may_run && !wanted_capabilities(machine).empty()) {
      return {plan, "ran the setup script again with " + shown(plan), "export " + shown(plan)};
    }
    const auto how = may_run ? kWithList : "with " + shown(plan);
    return {std::nullopt, "", formatted("to build them, install again {}{}", how, kAnew)};
  };
  Attempt attempt;
  attempt.flaws = {cause};
  return put_to_loop(machine, attempt, tools, open_gate);
}

SetupVerdict judge_missing_gpu(Machine& machine, const SetupRun& run) {
  const bool has_failed = !run.error.empty();
  const auto cause =
      cause_in(run, Code::gpu_not_visible,
               has_failed ? "the setup script failed after it saw no GPU"
                          : "the setup script saw no GPU, and left out its CUDA sources",
               run.script);
  if (run.was_told_yes) return after_yes(machine, run, cause);
  if (run.has_failed_with_cuda) return after_failure_with_cuda(cause);
  if (!may_lack_cuda_sources(machine, run)) return {};
  Attempt attempt;
  if (has_failed) attempt.add_failure(cause);
  if (!has_failed) attempt.flaws = {cause};
  const auto capabilities = wanted_capabilities(machine);
  Tools tools;
  tools.lacks_architectures =
      (capabilities.empty() && !run.has_own_list) || hides_gpus(machine.context);
  const auto open_gate = [&](const Case& problem, const Fix& fix) {
    return assume_gpu_in(run, problem, fix);
  };
  auto verdict = put_to_loop(machine, attempt, tools, open_gate);
  verdict.answers_yes = gpu_switches(machine, run).empty();
  verdict.capabilities = capabilities;
  return verdict;
}

}  // namespace

SetupVerdict judge_setup_run(Machine& machine, const SetupRun& run) {
  if (!run.least_cuda.empty()) return judge_old_toolkit(machine, run);
  if (!run.wheel.empty()) return judge_prebuilt_wheel(machine, run);
  return run.has_asked_for_gpu ? judge_missing_gpu(machine, run)
                               : judge_unseen_toolkit(machine, run);
}

}  // namespace torchmend
