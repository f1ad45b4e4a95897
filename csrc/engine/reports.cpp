#include "engine/reports.hpp"

#include <cerrno>

#include "diagnose/diagnose.hpp"
#include "model/stored.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

Report report_on_log(const std::string& log, bool at_load) {
  Report report{false, diagnose(log), {}, log, "", first_error_line(log), at_load};
  if (report.diagnostics.empty() || report.diagnostics.front().severity != Severity::error) {
    report.diagnostics.insert(report.diagnostics.begin(), unknown_cause(log));
  }
  return report;
}

Report report_on_file_error(const FileError& error) {
  if (error.number == EMFILE || error.number == ENFILE) return {false, diagnose(error.what())};
  if (!error.is_out_of_space() && error.number != EACCES && error.number != EROFS) {
    throw FileError(error.number, error.path);
  }
  const auto code = error.is_out_of_space() ? Code::disk_full : Code::permission_denied;
  Diagnostic diagnostic{code, error.what(), error.path};
  diagnostic.help = default_help(code);
  return {false, {diagnostic}};
}

void save_log(const Request& request, Machine& machine, Report& report) {
  if (report.log.empty() || !report.log_path.empty()) return;
  try {
    const auto tag = machine.system.digest(report.log).substr(0, 8);
    const auto file = path::join(machine.store.folder("logs"),
                                 formatted("{}-{}.log", path::plain_name(request.name), tag));
    machine.system.write(file, report.log);
    report.log_path = file;
    machine.store.bytes_added += static_cast<std::int64_t>(report.log.size());
  } catch (const FileError&) {
    return;  // the exception still carries the log
  }
}

void finish_report(const Request& request, Machine& machine, Report& report) {
  if (!report.ok) save_log(request, machine, report);
  append(report.repairs, machine.store.relocations());
}

Report merged(const std::vector<Report>& reports) {
  auto failed = reports;
  std::stable_partition(failed.begin(), failed.end(), [](const Report& each) { return !each.ok; });
  auto result = failed.empty() ? Report{} : failed.front();
  result.diagnostics.clear();
  result.repairs.clear();
  Rows seen;
  const auto add = [&](const auto& items, auto& all) {
    for (const auto& item : items) {
      if (has(seen, to_row(item))) continue;
      seen.push_back(to_row(item));
      all.push_back(item);
    }
  };
  for (const auto& each : failed) add(each.diagnostics, result.diagnostics);
  for (const auto& each : reports) add(each.repairs, result.repairs);
  return result;
}

}  // namespace torchmend
