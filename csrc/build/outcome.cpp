#include "build/outcome.hpp"

#include <cerrno>

#include "diagnose/diagnose.hpp"
#include "report/code_reference.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

void point_at_piece(const Request& request, Diagnostic& diagnostic) {
  for (const auto& piece : request.pieces) {
    const int offset = diagnostic.line - piece.first_line;
    if (diagnostic.file != piece.file || offset < 0 || offset >= piece.line_count) continue;
    diagnostic.file = piece.label;
    diagnostic.line = offset + 1;
    if (piece.caller_line > 0) {
      diagnostic.notes.push_back(
          formatted("that is {}:{}", piece.caller_file, piece.caller_line + offset));
    }
    return;
  }
}

}  // namespace

Report report_on_log(const std::string& log, bool at_load) {
  Report report{false, diagnose(log), {}, log, "", first_error_line(log), at_load};
  if (report.diagnostics.empty() || report.diagnostics.front().severity != Severity::error) {
    Diagnostic unknown{Code::unknown, "the output shows no cause that torchmend knows"};
    unknown.help = default_help(Code::unknown);
    report.diagnostics.insert(report.diagnostics.begin(), unknown);
  }
  return report;
}

Report guarded(const std::function<Report()>& work) {
  try {
    return work();
  } catch (const FileError& error) {
    if (!error.is_out_of_space() && error.number != EACCES && error.number != EROFS) throw;
    const auto code = error.is_out_of_space() ? Code::disk_full : Code::permission_denied;
    Diagnostic diagnostic{code, error.what(), error.path};
    diagnostic.help = default_help(code);
    return {false, {diagnostic}};
  }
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
  for (auto& diagnostic : report.diagnostics) point_at_piece(request, diagnostic);
  append(report.repairs, machine.store.relocations());
}

}  // namespace torchmend
