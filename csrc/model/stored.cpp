#include "model/stored.hpp"

namespace torchmend {
namespace {

struct DiagnosticRow {
  static constexpr const char* kTag = "diagnostic";
  Diagnostic value;
  std::string code, severity, notes, candidates;
  auto fields() {
    return std::tie(code, value.message, value.subject, severity, value.file, value.line,
                    value.column, value.evidence, notes, value.help, value.snippet, candidates,
                    value.is_repaired);
  }
};

struct RepairRow {
  static constexpr const char* kTag = "repair";
  Repair value;
  std::string code, grade, outcome;
  auto fields() {
    return std::tie(code, grade, value.cause, value.description, value.permanent_fix, outcome);
  }
};

}  // namespace

Row to_row(const Diagnostic& diagnostic) {
  return to_row(DiagnosticRow{diagnostic, std::string(name_of(diagnostic.code)),
                              std::string(name_of(diagnostic.severity)),
                              join(diagnostic.notes, "\n"), join(diagnostic.candidates, "\n")});
}

Row to_row(const Repair& repair) {
  return to_row(RepairRow{repair, std::string(name_of(repair.code)),
                          std::string(name_of(repair.grade)),
                          std::string(name_of(repair.outcome))});
}

Diagnostics diagnostics_in(const Rows& rows) {
  Diagnostics diagnostics;
  for (auto& [value, code, severity, notes, candidates] : find_rows<DiagnosticRow>(rows)) {
    value.code = code_named(code).value_or(Code::unknown);
    value.severity = severity == "error" ? Severity::error : Severity::warning;
    value.notes = split(notes, "\n");
    value.candidates = split(candidates, "\n");
    diagnostics.push_back(value);
  }
  return diagnostics;
}

Repairs repairs_in(const Rows& rows) {
  Repairs repairs;
  for (auto& [value, code, grade, outcome] : find_rows<RepairRow>(rows)) {
    value.code = code_named(code).value_or(Code::unknown);
    value.grade = grade == "safe" ? Grade::safe : Grade::risky;
    value.outcome = outcome_named(outcome);
    repairs.push_back(value);
  }
  return repairs;
}

}  // namespace torchmend
