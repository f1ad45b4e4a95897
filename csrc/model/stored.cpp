#include "model/stored.hpp"

namespace torchmend {
namespace {

Code code_in(const Record& record) {
  return code_named(field(record, 1)).value_or(Code::unknown);
}

}  // namespace

Record to_record(const Diagnostic& diagnostic) {
  return {"diagnostic",
          std::string(name_of(diagnostic.code)),
          diagnostic.message,
          diagnostic.subject,
          diagnostic.severity == Severity::error ? "error" : "warning",
          diagnostic.file,
          std::to_string(diagnostic.line),
          std::to_string(diagnostic.column),
          diagnostic.evidence,
          join(diagnostic.notes, "\n"),
          diagnostic.help};
}

Record to_record(const Repair& repair) {
  return {"repair",
          std::string(name_of(repair.code)),
          std::string(name_of(repair.grade)),
          repair.cause,
          repair.description,
          repair.permanent_fix,
          std::string(name_of(repair.outcome))};
}

Diagnostics diagnostics_in(const Records& records) {
  Diagnostics diagnostics;
  for (const auto& row : records) {
    if (field(row, 0) != "diagnostic") continue;
    diagnostics.push_back({code_in(row), field(row, 2), field(row, 3),
                           field(row, 4) == "error" ? Severity::error : Severity::warning,
                           field(row, 5), static_cast<int>(number_field(row, 6)),
                           static_cast<int>(number_field(row, 7)), field(row, 8),
                           split(field(row, 9), "\n"), field(row, 10)});
  }
  return diagnostics;
}

Repairs repairs_in(const Records& records) {
  Repairs repairs;
  for (const auto& row : records) {
    if (field(row, 0) != "repair") continue;
    repairs.push_back({code_in(row), field(row, 2) == "safe" ? Grade::safe : Grade::risky,
                       field(row, 3), field(row, 4), field(row, 5), outcome_named(field(row, 6))});
  }
  return repairs;
}

}  // namespace torchmend
