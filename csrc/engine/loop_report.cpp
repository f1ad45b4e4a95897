// The part of RepairLoop that writes its report: which failures are shown, and in what order.
#include "diagnose/diagnose.hpp"
#include "engine/repair_loop.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// Whether `later` is the trouble that a repair of `earlier` was meant to end.
bool is_same_trouble(const Diagnostic& earlier, const Diagnostic& later) {
  if (family_of(earlier.code) == Family::compile) {
    return earlier.subject == later.subject && earlier.file == later.file &&
           earlier.line == later.line;
  }
  // Each compiler trips over another name in the same headers.
  return earlier.code == later.code &&
         (earlier.subject == later.subject || earlier.code == Code::toolchain_clash);
}

// True if the error lies with the tools or their headers, and not with the user's code.
bool is_tools_own_trouble(const Diagnostic& error) {
  return error.code == Code::toolchain_clash ||
         (error.code == Code::source_error && error.trail.fails_alone);
}

// A check names an unusable compiler once, and every step that runs it fails.
bool is_about_step_of(const Plan& plan, const Finding& check, const Finding& failure) {
  if (!check.step || !failure.step) return false;
  return check.step == failure.step ||
         (check.diagnostic.code == Code::compiler_not_found && *failure.step < plan.steps.size() &&
          plan.steps[*failure.step].program() == check.diagnostic.subject);
}

}  // namespace

void RepairLoop::give_up_on_repairs_of(const KnownFailure& failure) {
  for (auto& earlier : applied_) {
    const auto& cause = earlier.known.finding;
    const auto is_back = [&](const Diagnostic& error) {
      return is_same_trouble(cause.diagnostic, error);
    };
    if (cause.step == failure.finding.step &&
        std::any_of(failure.errors.begin(), failure.errors.end(), is_back)) {
      earlier.repair.outcome = Outcome::failed;
    }
  }
}

void RepairLoop::note_steps_that_ran(const Attempt& attempt) {
  for (auto& earlier : applied_) {
    const auto step = earlier.known.finding.step;
    const auto is_as_far = [&](const Failure& failure) {
      // A failure to load has no step, and its repair may have added the one that now fails.
      return failure.step == step || failure.at_load ||
             (!step && differs_at(earlier.before, plan_, failure.step));
    };
    if ((step && has(attempt.finished, *step)) ||
        std::any_of(attempt.failures.begin(), attempt.failures.end(), is_as_far)) {
      earlier.is_untried = false;
    }
  }
}

// Marks the repairs that did not help. If a repair only traded one failure for another, the
// original failure is reported first.
void RepairLoop::blame_repairs(KnownFailures& failures) {
  const auto last = failures.front().finding;
  for (const auto& failure : failures) give_up_on_repairs_of(failure);
  std::optional<KnownFailure> original;
  for (auto& earlier : applied_) {
    const auto& seen = earlier.known.errors;
    const bool is_new = std::none_of(seen.begin(), seen.end(), [&](const Diagnostic& error) {
      return error.file == last.diagnostic.file && error.line == last.diagnostic.line &&
             error.line != 0;
    });
    const bool is_its_doing = earlier.fix.may_break && is_new &&
                              differs_at(earlier.before, plan_, last.step) &&
                              (earlier.repair.code == Code::half_operators_disabled
                                   ? last.step == earlier.known.finding.step
                                   : is_tools_own_trouble(last.diagnostic));
    if (is_its_doing) earlier.repair.outcome = Outcome::failed;
    if (!is_its_doing || original) continue;
    original = earlier.known;
    original->finding.diagnostic.notes.push_back(formatted(
        "torchmend {}, which failed too: {}", earlier.repair.description, last.diagnostic.message));
    const bool is_same_kind = last.diagnostic.code == earlier.repair.code;
    original->finding.diagnostic.help = is_same_kind ? last.diagnostic.help : "";
    original->advice = is_same_kind ? failures.front().advice : std::nullopt;
  }
  if (original) failures.insert(failures.begin(), *original);
}

void RepairLoop::end_in_failure(const Attempt& attempt, KnownFailures failures) {
  for (const auto& failure : failures) failed_inputs_.merge(failure.inputs);
  const auto failed_step = failures.front().finding.step;
  const auto count = failures.size();
  const bool is_final = failures.front().finding.blocks;
  blame_repairs(failures);
  if (!fail_or_start_over(causes(failures, false), !is_final)) return;
  result_->first_error = failures.front().finding.diagnostic.evidence;
  for (const auto& failure : attempt.failures) {
    if (failure.step != failed_step || failures.size() != count) continue;
    result_->failed_at_load = failure.at_load;
    if (auto line = first_error_line(failure.text); !line.empty())
      result_->first_error = std::move(line);
  }
}

Outcome RepairLoop::outcome_of(const AppliedRepair& applied, bool ok) const {
  if (ok || applied.repair.outcome != Outcome::applied) return applied.repair.outcome;
  const auto is_still_open = [&](const KnownFailure& open) {
    return open.finding.is_error() && same_cause(applied.known.finding, open.finding);
  };
  if (std::any_of(open_.begin(), open_.end(), is_still_open)) return Outcome::failed;
  return applied.is_untried ? Outcome::proposed : Outcome::applied;
}

// The root cause first, then the other errors, the warnings, and what was repaired.
KnownFailures RepairLoop::causes(const KnownFailures& failures, bool ok) const {
  KnownFailures all;
  const auto add = [&](const KnownFailure& cause) {
    const auto& diagnostic = cause.finding.diagnostic;
    const auto is_same = [&](const KnownFailure& known) {
      const auto& other = known.finding.diagnostic;
      return other.code == diagnostic.code && other.subject == diagnostic.subject &&
             other.line == diagnostic.line && other.file == diagnostic.file;
    };
    if (std::none_of(all.begin(), all.end(), is_same)) {
      all.push_back({cause.finding, {}, {}, "", cause.advice});
    }
  };
  // A check's finding about the step that then failed is nearer the root cause than the step's
  // output, so it comes first.
  const auto* first = failures.empty() ? nullptr : &failures.front().finding;
  for (const auto& cause : open_) {
    const auto& finding = cause.finding;
    const bool explains = first != nullptr && finding.diagnostic.code != first->diagnostic.code &&
                          ((is_about_step_of(plan_, finding, *first) &&
                            first->diagnostic.code != Code::source_error) ||
                           first->diagnostic.code == Code::unknown);
    if (!ok && finding.is_error() && (finding.blocks || explains)) add(cause);
  }
  for (const auto& failure : failures) {
    add(failure);
    for (std::size_t i = 1; i < failure.errors.size(); ++i) add({{failure.errors[i]}});
  }
  for (const auto& cause : open_) {
    if (!ok && cause.finding.is_error()) add(cause);
  }
  for (const auto& cause : open_) {
    if (!cause.finding.is_error()) add(cause);
  }
  std::for_each(flaws_.begin(), flaws_.end(), add);
  for (const auto& each : applied_) {
    auto cause = each.known;
    cause.finding.diagnostic.is_repaired = ok || outcome_of(each, ok) == Outcome::applied;
    if (!each.is_silent()) add(cause);
  }
  return all;
}

// Help is worded here, when nothing is left to decide.
Report RepairLoop::report_on(const KnownFailures& causes, bool ok) const {
  Report result{ok};
  for (const auto& cause : causes) {
    auto& diagnostic = result.diagnostics.emplace_back(cause.finding.diagnostic);
    if (cause.advice) diagnostic.help = help_for(machine_, *cause.advice);
    if (diagnostic.help.empty()) diagnostic.help = default_help(diagnostic.code);
    // `torchmend toolchain install` takes no arguments, so it must be told of an unusual need.
    const auto need = cause.advice ? download_for(machine_, *cause.advice) : std::nullopt;
    if (need && need->is_noted) note_need(machine_, *need);
  }
  for (const auto& each : applied_) {
    if (each.is_silent()) continue;
    result.repairs.emplace_back(each.repair).outcome = outcome_of(each, ok);
  }
  if (!ok) append(result.repairs, offered_);
  return result;
}

}  // namespace torchmend
