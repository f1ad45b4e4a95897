// The part of RepairLoop that writes its report: which failures are shown, and in what order.
#include "diagnose/diagnose.hpp"
#include "engine/repair_loop.hpp"
#include "model/code_reference.hpp"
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
      return failure.step == step || failure.at_load;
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
    const bool is_its_doing = earlier.may_break && is_new &&
                              differs_at(earlier.before, plan_, last.step) &&
                              (earlier.repair.code == Code::half_operators_disabled
                                   ? last.step == earlier.known.finding.step
                                   : is_tools_own_trouble(last.diagnostic));
    if (is_its_doing) earlier.repair.outcome = Outcome::failed;
    if (!is_its_doing || original) continue;
    original = earlier.known;
    original->finding.diagnostic.notes.push_back(formatted(
        "torchmend {}, which failed too: {}", earlier.repair.description, last.diagnostic.message));
    original->finding.diagnostic.help =
        last.diagnostic.code == earlier.repair.code ? last.diagnostic.help : "";
  }
  if (original) failures.insert(failures.begin(), *original);
}

void RepairLoop::end_if_blocked() {
  if (std::none_of(open_.begin(), open_.end(), std::mem_fn(&Finding::blocks))) return;
  result_ = report_with({}, false);
  result_->log = log_;
}

void RepairLoop::end_in_failure(const Attempt& attempt, KnownFailures failures) {
  for (const auto& failure : failures) failed_inputs_.merge(failure.inputs);
  const auto failed_step = failures.front().finding.step;
  const auto count = failures.size();
  blame_repairs(failures);
  result_ = report_with(failures, false);
  result_->log = log_;
  result_->first_error = failures.front().finding.diagnostic.evidence;
  for (const auto& failure : attempt.failures) {
    if (failure.step != failed_step || failures.size() != count) continue;
    result_->failed_at_load = failure.at_load;
    if (auto line = first_error_line(failure.text); !line.empty())
      result_->first_error = std::move(line);
  }
}

Report RepairLoop::report_with(const KnownFailures& failures, bool ok) const {
  Report result{ok};
  const auto add = [&](Diagnostic diagnostic) {
    if (diagnostic.help.empty()) diagnostic.help = default_help(diagnostic.code);
    const auto is_same = [&](const Diagnostic& other) {
      return other.code == diagnostic.code && other.subject == diagnostic.subject &&
             other.line == diagnostic.line && other.file == diagnostic.file;
    };
    if (std::none_of(result.diagnostics.begin(), result.diagnostics.end(), is_same)) {
      result.diagnostics.push_back(std::move(diagnostic));
    }
  };
  // A check's finding about the step that then failed is nearer the root cause than the step's
  // output, so it comes first.
  const auto* first = failures.empty() ? nullptr : &failures.front().finding;
  for (const auto& finding : open_) {
    const bool explains = first != nullptr && finding.diagnostic.code != first->diagnostic.code &&
                          ((finding.step && finding.step == first->step &&
                            first->diagnostic.code != Code::source_error) ||
                           first->diagnostic.code == Code::unknown);
    if (!ok && finding.is_error() && (finding.blocks || explains)) add(finding.diagnostic);
  }
  for (const auto& failure : failures) {
    add(failure.finding.diagnostic);
    std::for_each(failure.errors.begin() + 1, failure.errors.end(), add);
  }
  for (const auto severity : {Severity::error, Severity::warning}) {
    for (const auto& finding : open_) {
      if (finding.diagnostic.severity == severity && (!ok || !finding.is_error())) {
        add(finding.diagnostic);
      }
    }
  }
  for (const auto& each : applied_) {
    add(each.known.finding.diagnostic);
    auto& repair = result.repairs.emplace_back(each.repair);
    const auto is_still_open = [&](const Finding& finding) {
      return finding.is_error() && same_cause(each.known.finding, finding);
    };
    if (ok || repair.outcome != Outcome::applied) continue;
    if (each.is_untried) repair.outcome = Outcome::proposed;
    if (std::any_of(open_.begin(), open_.end(), is_still_open)) repair.outcome = Outcome::failed;
  }
  if (!ok) append(result.repairs, offered_);
  return result;
}

}  // namespace torchmend
