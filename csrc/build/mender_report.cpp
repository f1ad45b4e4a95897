// Which failure the loop reports, and in what order.
#include "build/mender.hpp"
#include "inspect/inspect.hpp"
#include "report/code_reference.hpp"
#include "util/format.hpp"

namespace torchmend {

// Marks the repairs that did not help, and puts back first a failure that its repair only replaced.
void Mender::blame_repairs(Lessons& failures) {
  const auto last = failures.front().finding;
  std::optional<Lesson> original;
  for (auto& earlier : mended_) {
    const auto& seen = earlier.lesson.errors;
    const bool is_new = std::none_of(seen.begin(), seen.end(), [&](const Diagnostic& error) {
      return error.file == last.diagnostic.file && error.line == last.diagnostic.line &&
             error.line != 0;
    });
    const bool is_its_doing = earlier.may_break && is_new &&
                              differs_at(earlier.before, plan_, last.step) &&
                              (earlier.repair.code == Code::half_operators_disabled
                                   ? last.step == earlier.lesson.finding.step
                                   : is_tools_own_trouble(machine_, last.diagnostic));
    if (is_its_doing || same_cause(earlier.lesson.finding, last)) {
      earlier.repair.outcome = Outcome::failed;
    }
    if (!is_its_doing || original) continue;
    original = earlier.lesson;
    original->finding.diagnostic.notes.push_back(formatted(
        "torchmend {}, which failed too: {}", earlier.repair.description, last.diagnostic.message));
    original->finding.diagnostic.help =
        last.diagnostic.code == earlier.repair.code ? last.diagnostic.help : "";
  }
  if (original) failures.insert(failures.begin(), *original);
}

Report Mender::report_on_success() const {
  return report({}, true);
}

Report Mender::report(const Lessons& failures, bool ok) const {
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
  // What was proven about the step that then failed is nearer the root than its output.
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
  for (const auto& each : mended_) {
    add(each.lesson.finding.diagnostic);
    result.repairs.push_back(each.repair);
  }
  if (!ok) append(result.repairs, offered_);
  return result;
}

}  // namespace torchmend
