#include "frontends/command/command_job.hpp"

#include "diagnose/diagnose.hpp"
#include "engine/reports.hpp"
#include "frontends/command/variables.hpp"
#include "inspect/inspect.hpp"
#include "util/secrets.hpp"

namespace torchmend {
namespace {

Request command_request() {
  Request request;
  request.name = "command";
  request.is_jit = false;
  request.torch_chose_archs = true;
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
  // "pytorch" counts for torch, but "import" must not for imp.
  const auto name = lowercase(module);
  for (auto at = end.find(name); at != std::string::npos; at = end.find(name, at + 1)) {
    if (!is_alpha(end[at + name.size()])) return true;
  }
  return false;
}

// An isolated build asks the index for torch even where one is installed, and an offline index has
// none. The installer's words then suggest that the requirement is at fault.
void advise_installed_torch(const TorchInstall& torch, std::string_view log, Diagnostics& causes) {
  if (torch.version.empty()) return;
  const auto of_uv = after(log, "Failed to resolve requirements from");
  if (causes.empty() &&
      contains_any(of_uv, {"Because torch was not found", "version of torch=="})) {
    causes.push_back({Code::package_conflict, "uv found no release of torch that fits", "torch"});
  }
  if (of_uv.empty() && !contains(log, "dependencies did not run successfully")) return;
  for (auto& cause : causes) {
    if (cause.code != Code::package_conflict || cause.subject != "torch") continue;
    cause.notes.push_back("an isolated build fetches its own torch, and does not see your torch " +
                          torch.version);
    cause.help = "install the project's other build requirements, and add --no-build-isolation";
  }
}

}  // namespace

CommandJob::CommandJob(Machine& machine, const Strings& argv)
    : machine_(machine),
      request_(command_request()),
      kind_(kind_of_command(machine, argv)),
      loop_(request_, machine, {}, command_variables(supplied_modules_)) {
  loop_.start();
}

std::optional<Environment> CommandJob::next_variables() const {
  const auto* plan = loop_.next_plan();
  return plan == nullptr ? std::nullopt : std::optional(plan->environment);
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
  advise_installed_torch(machine_.context.torch, run.log, causes);
  return causes;
}

void CommandJob::observe(CommandRun run) {
  run.log = without_passwords(run.log);
  Attempt attempt{run.log};
  if (run.status == 0) return loop_.observe(attempt);
  const bool may_run_again = run.can_be_repeated && (kind_ == CommandKind::installer ||
                                                     kind_ == CommandKind::uv_installer);
  const bool is_settled = run.was_interrupted || run.has_reported_error;
  if (!run.python.executable.empty()) {
    machine_.context.python = run.python;
    const auto home = machine_.context.torch.cuda_home;
    machine_.context.torch = run.torch;
    machine_.context.torch.cuda_home = home;
    machine_.forget();
  }
  Failure failure;
  if (!is_settled) failure.causes = causes_of(run);
  has_diagnosis_ = !is_settled && (!failure.causes.empty() || shows_failed_build(run.log));
  const bool lacks_module =
      !failure.causes.empty() && failure.causes.front().code == Code::build_dependency;
  const bool is_ruled_out =
      lacks_module && failure.causes.front().subject == "torchmend" && !run.may_offer_torchmend;
  failure.is_final = !may_run_again || is_ruled_out;
  if (failure.causes.empty() && has_diagnosis_) failure.causes = {unknown_cause(run.log)};
  attempt.failures.push_back(failure);
  loop_.observe(attempt);
  const auto* fix = loop_.last_fix();
  if (fix != nullptr && fix->as<SupplyModule>() != nullptr) {
    add_once(supplied_modules_, fix->as<SupplyModule>()->name);
  }
}

Report CommandJob::report() {
  auto report = loop_.report();
  if (!report.ok && !has_diagnosis_) report.diagnostics.clear();
  if (!report.ok && has_diagnosis_) save_log(request_, machine_, report);
  return report;
}

}  // namespace torchmend
