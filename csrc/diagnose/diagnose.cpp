#include "diagnose/diagnose.hpp"

#include <stdexcept>

#include "diagnose/advice/advice.hpp"
#include "diagnose/rules/rule_book.hpp"
#include "diagnose/source/details.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

const logs::Scanner& scanner() {
  static const logs::Scanner words(logs::rule_phrases());
  return words;
}

bool reports_error(const logs::Record& record, const std::optional<logs::Clue>& clue) {
  if (record.tone == logs::Tone::error) return true;
  return clue && clue->diagnostic.severity == Severity::error &&
         !starts_with(record.evidence, "FAILED:");
}

// Only these errors are moved to the user's line. For a fault of the machine that would mislead.
bool is_about_the_code(Code code) {
  return (family_of(code) == Family::compile && code != Code::header_missing) ||
         code == Code::instruction_set || code == Code::arch_too_old;
}

}  // namespace

void check_log_size(std::uint64_t size) {
  if (size <= kLargestLog) return;
  throw std::length_error(
      formatted("the log is larger than the limit of {} GiB; pass the part around the first "
                "FAILED: or error: line",
                kLargestLog >> 30U));
}

LogReader::LogReader(LogOrigin origin, logs::IsLibrary is_library)
    : is_library_(std::move(is_library)),
      is_pasted_(origin == LogOrigin::pasted),
      ranking_(origin == LogOrigin::captured),
      parser_(scanner(), [this](const logs::Record& record) { read(record); }),
      cleaner_(origin == LogOrigin::pasted, [this](std::string_view clean) {
        excerpt_.add(clean);
        parser_.feed(clean);
      }) {}

void LogReader::feed(std::string_view piece) {
  size_ += piece.size();
  check_log_size(size_);
  cleaner_.feed(piece);
}

void LogReader::read(const logs::Record& record) {
  auto clue = logs::judge(record);
  if (first_error_.empty() && reports_error(record, clue)) first_error_ = record.evidence;
  if (!clue) return;
  auto& diagnostic = clue->diagnostic;
  diagnostic.trail = logs::trail_of(record, is_library_);
  if (is_about_the_code(diagnostic.code)) logs::move_to_users_line(diagnostic);
  logs::add_details(record, is_library_, diagnostic);
  ranking_.add(std::move(*clue), record.step);
}

Diagnostics LogReader::finish() {
  cleaner_.finish();
  parser_.finish();
  return ranking_.ranked(parser_.saw_failure(), logs::read_facts(excerpt_.text(), is_pasted_));
}

Diagnostic LogReader::stop() const {
  return logs::describe_stop(logs::read_facts(excerpt_.text(), is_pasted_));
}

Diagnostic unknown_cause(std::string_view log) {
  LogReader reader(LogOrigin::captured);
  reader.feed(log);
  reader.finish();
  auto stop = reader.stop();
  if (stop.help.empty()) stop.help = default_help(Code::unknown);
  return stop;
}

Diagnostics diagnose(std::string_view log, LogOrigin origin, const logs::IsLibrary& is_library) {
  LogReader reader(origin, is_library);
  reader.feed(log);
  return reader.finish();
}

std::string first_error_line(std::string_view log) {
  LogReader reader(LogOrigin::captured);
  reader.feed(log);
  reader.finish();
  return reader.first_error();
}

}  // namespace torchmend
