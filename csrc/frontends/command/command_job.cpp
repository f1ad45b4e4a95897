#include "frontends/command/command_job.hpp"

#include "diagnose/diagnose.hpp"
#include "engine/reports.hpp"
#include "inspect/inspect.hpp"
#include "repair/environment.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

Request command_request() {
  Request request;
  request.name = "command";
  request.is_jit = false;
  request.torch_chose_targets = true;
  return request;
}

bool shows_failed_build(std::string_view log) {
  return contains_any(log, {"subprocess-exited-with-error", "Failed to build", "Failed building",
                            "Backend subprocess exited", "BackendUnavailable", "error: command ",
                            "Error building extension", "ninja: build stopped", "make: ***",
                            "Failed to resolve requirements from", "Configuring incomplete"});
}

// The last lines, where a script that gives up says what it lacks.
bool ends_with_mention(std::string_view log, const std::string& module) {
  constexpr std::size_t kReach = 2000;
  const auto end = lowercase(log.substr(log.size() - std::min(log.size(), kReach)));
  return contains(replace_all(end, "torchmend", ""), lowercase(module));
}

}  // namespace

CommandJob::CommandJob(Machine& machine, const Strings& argv)
    : machine_(machine),
      request_(command_request()),
      kind_(kind_of_command(machine, argv)),
      loop_(request_, machine, {}, check_environment, find_environment_remedy),
      allows_stand_in_(machine.settings.allows(Grade::safe)) {
  loop_.start();
}

std::optional<Environment> CommandJob::next_variables() const {
  const auto* plan = loop_.next_plan();
  return plan == nullptr ? std::nullopt : std::optional(plan->environment);
}

// Whether the other build requirements accept the installed torch shows only when the installer
// resolves them. If they do not, the command gets to run as it would have without the stand-in.
bool CommandJob::withdraws_stand_in(const CommandRun& run) {
  if (!run.had_stand_in || !allows_stand_in_ || !shows_failed_build(run.log)) return false;
  const bool is_refused = contains_any(run.log, {"No solution found", "ResolutionImpossible"}) &&
                          contains(replace_all(run.log, "torchmend", ""), "torch");
  // A build that never imported torch may have looked for its files, which the stand-in lacks.
  const auto is_loan = [](const Repair& repair) { return repair.code == Code::build_isolation; };
  const bool was_lent = std::any_of(run.repairs.begin(), run.repairs.end(), is_loan);
  const bool may_lack_files =
      !was_lent && diagnose(run.log).empty() && ends_with_mention(run.log, "torch");
  if (!is_refused && !may_lack_files && !contains(run.log, "No module named 'torch'")) return false;
  allows_stand_in_ = false;
  if (is_refused) {
    warnings_.push_back({Code::build_isolation,
                         "the project's build requirements exclude the installed torch", "torch",
                         Severity::warning});
    warnings_.back().help =
        "install a torch that they accept first; or, to try the installed one all the same, add "
        "--no-build-isolation";
  }
  return true;
}

Diagnostics CommandJob::causes_of(const CommandRun& run) {
  const bool was_building = shows_failed_build(run.log);
  Diagnostics causes;
  for (auto& cause : diagnose(run.log)) {
    const auto has_repaired = [&](const Repair& repair) {
      return repair.code == cause.code && repair.outcome == Outcome::applied &&
             cause.code != Code::build_isolation && cause.code != Code::build_dependency;
    };
    // Any program can meet a full disk or a closed folder, and our advice on them is for builds.
    if (cause.severity != Severity::error ||
        (family_of(cause.code) == Family::resource && !was_building) ||
        std::any_of(run.repairs.begin(), run.repairs.end(), has_repaired)) {
      continue;
    }
    inspect_symbol(machine_, false, cause);
    for (const auto& suspect : run.suspects) {
      if (suspect.subject != cause.subject) continue;
      cause.message = suspect.message;
      cause.help = suspect.help;
    }
    causes.push_back(cause);
  }
  for (const auto& suspect : run.suspects) {
    if (causes.empty() && ends_with_mention(run.log, suspect.subject)) causes.push_back(suspect);
  }
  return causes;
}

void CommandJob::observe(const CommandRun& run) {
  Attempt attempt{run.log};
  if (run.status == 0) return loop_.observe(attempt);
  const bool is_installer = kind_ == CommandKind::installer || kind_ == CommandKind::uv_installer;
  const bool is_settled = run.was_interrupted || run.has_reported_error;
  if (is_installer && !is_settled && withdraws_stand_in(run)) {
    attempt.must_repeat = true;
    return loop_.observe(attempt);
  }
  if (!run.other_python.executable.empty()) {
    machine_.context.python = run.other_python;
    const auto home = machine_.context.torch.cuda_home;
    machine_.context.torch = run.other_torch;
    machine_.context.torch.cuda_home = home;
    machine_.forget();
  }
  Failure failure;
  if (!is_settled) failure.causes = causes_of(run);
  has_diagnosis_ = !is_settled && (!failure.causes.empty() || shows_failed_build(run.log));
  // Supplying a module takes torchmend inside the build.
  const bool is_out_of_reach = !run.other_python.executable.empty() && !failure.causes.empty() &&
                               failure.causes.front().code == Code::build_dependency;
  failure.is_final = !is_installer || is_out_of_reach;
  if (!is_installer && !failure.causes.empty()) {
    Finding finding{failure.causes.front()};
    const auto remedy =
        find_environment_remedy({request_, machine_, loop_.plan(), finding, failure.causes});
    if (remedy && remedy->repair.grade == Grade::safe &&
        remedy->repair.code != Code::build_dependency) {
      finding.diagnostic.help = remedy->repair.permanent_fix;
    }
    failure.causes.front() = finding.diagnostic;
  }
  if (failure.causes.empty() && has_diagnosis_) failure.causes = {unknown_cause(run.log)};
  attempt.failures.push_back(failure);
  loop_.observe(attempt);
}

Report CommandJob::report() {
  auto report = loop_.report();
  if (!report.ok && !has_diagnosis_) report.diagnostics.clear();
  if (!report.ok && has_diagnosis_) save_log(request_, machine_, report);
  append(report.diagnostics, warnings_);
  return report;
}

}  // namespace torchmend
