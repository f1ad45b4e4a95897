// Runs the plan's own commands on tiny inputs, and preprocesses its first sources. That shows the
// faults of the machine for which there is no check of their own. It is for a plan that will not
// run, since a real build would show the same.

#include <map>

#include "diagnose/diagnose.hpp"
#include "preflight/preflight.hpp"
#include "toolchain/search_path.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// Preprocessing a file that includes torch takes about a second.
constexpr int kMostPreprocessed = 4;
constexpr const char* kTinyProgram = "#include <stdlib.h>\nint main(void) { return 0; }\n";

std::optional<Diagnostic> first_error_in(const Step& step, const Exit& exit) {
  const auto causes =
      exit.status == 0 ? Diagnostics{} : diagnose(render(step.command) + "\n" + exit.output);
  if (causes.empty() || causes.front().severity != Severity::error) return std::nullopt;
  return causes.front();
}

// A setup.py may yet write or fetch a header of its own, so only a load() is sure to miss one.
bool is_of_machine(const CheckInput& input, const Diagnostic& cause) {
  const auto family = family_of(cause.code);
  if (cause.code == Code::header_missing) return input.request.is_jit || cause.subject == "omp.h";
  return family != Family::compile && family != Family::load &&
         cause.code != Code::source_not_found && cause.code != Code::artifact_missing;
}

std::optional<Diagnostic> fault_of_tools(const CheckInput& input, const Step& step) {
  const auto exit = try_step_on(input.machine, input.plan, step, kTinyProgram);
  if (exit.status == 0) return std::nullopt;
  if (auto cause = first_error_in(step, exit); cause && is_of_machine(input, *cause)) return cause;
  // Some flags make sense only with the real sources, so an unknown failure must recur without.
  auto bare = step;
  bare.command.resize(program_index(step.command) + 1);
  if (step.runs_nvcc()) bare.add({"-ccbin", host_compiler_of(input.machine, step)});
  if (try_step_on(input.machine, input.plan, bare, kTinyProgram).status == 0) return std::nullopt;
  Diagnostic cause{Code::compiler_not_found,
                   formatted("{} cannot {} an empty program", step.program(),
                             step.compiles() ? "compile" : "link"),
                   step.program()};
  cause.evidence = before(exit.output, "\n");
  cause.help =
      "reinstall the compiler and binutils, and check that PATH leads to their `as` and `ld`";
  return cause;
}

}  // namespace

void check_by_trial(const CheckInput& input, Findings& findings) {
  const bool has_error =
      std::any_of(findings.begin(), findings.end(), std::mem_fn(&Finding::is_error));
  if (input.depth != Depth::compile || has_error) return;
  std::map<StepKind, int> counts;
  for (std::size_t i = 0; i < input.plan.steps.size(); ++i) {
    const auto& step = input.plan.steps[i];
    if (step.kind == StepKind::device_link) continue;
    auto cause = fault_of_tools(input, step);
    if (!cause && step.compiles() && ++counts[step.kind] <= kMostPreprocessed) {
      cause = first_error_in(step, preprocess(input.machine, input.plan, step, Text::dropped));
      if (cause && !is_of_machine(input, *cause)) cause.reset();
    }
    if (cause) return findings.push_back({*cause, i});
  }
}

}  // namespace torchmend
