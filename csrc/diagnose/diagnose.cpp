#include "diagnose/diagnose.hpp"

#include <stdexcept>

#include "diagnose/advice/advice.hpp"
#include "diagnose/parse/parser.hpp"
#include "diagnose/ranking.hpp"
#include "diagnose/rules/rule_book.hpp"
#include "diagnose/text/cleaner.hpp"
#include "model/code_reference.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// Cleans a log's bytes and parses them into records.
class RecordStream {
 public:
  RecordStream(LogOrigin origin, logs::Parser::Sink sink)
      : parser_(scanner(), std::move(sink)),
        cleaner_(origin == LogOrigin::pasted, [this](std::string_view clean) {
          excerpt_.add(clean);
          parser_.feed(clean);
        }) {}

  void feed(std::string_view piece) { cleaner_.feed(piece); }
  void finish() {
    cleaner_.finish();
    parser_.finish();
  }
  bool saw_failure() const { return parser_.saw_failure(); }
  logs::LogFacts facts() const { return logs::read_facts(excerpt_.text()); }

 private:
  static const logs::Scanner& scanner() {
    static const logs::Scanner words(logs::rule_phrases());
    return words;
  }

  logs::Excerpt excerpt_;
  logs::Parser parser_;
  logs::Cleaner cleaner_;
};

bool reports_error(const logs::Record& record) {
  if (record.tone == logs::Tone::error) return true;
  const auto clue = logs::judge(record);
  return clue && clue->diagnostic.severity == Severity::error &&
         !starts_with(record.evidence, "FAILED:");
}

// For a fault of the machine, the user's line would only mislead.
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

class LogReader::Pipeline {
 public:
  Pipeline(LogOrigin origin, logs::IsLibrary is_library)
      : is_library_(std::move(is_library)),
        ranking_(origin == LogOrigin::captured),
        records_(origin, [this](const logs::Record& record) { read(record); }) {}

  void feed(std::string_view piece) {
    size_ += piece.size();
    check_log_size(size_);
    records_.feed(piece);
  }

  Diagnostics finish() {
    records_.finish();
    return ranking_.ranked(records_.saw_failure(), records_.facts());
  }

  Diagnostic stop() const { return logs::describe_stop(records_.facts()); }

 private:
  void read(const logs::Record& record) {
    auto clue = logs::judge(record);
    if (!clue) return;
    auto& diagnostic = clue->diagnostic;
    diagnostic.trail = logs::trail_of(record, is_library_);
    if (is_about_the_code(diagnostic.code)) logs::move_to_users_line(diagnostic);
    ranking_.add(std::move(*clue), record.step);
  }

  logs::IsLibrary is_library_;
  std::uint64_t size_ = 0;
  logs::Ranking ranking_;
  RecordStream records_;
};

LogReader::LogReader(LogOrigin origin, const logs::IsLibrary& is_library)
    : pipeline_(std::make_unique<Pipeline>(origin, is_library)) {}

LogReader::~LogReader() = default;

void LogReader::feed(std::string_view piece) {
  pipeline_->feed(piece);
}

Diagnostics LogReader::finish() {
  return pipeline_->finish();
}

Diagnostic LogReader::stop() const {
  return pipeline_->stop();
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
  std::string line;
  RecordStream records(LogOrigin::captured, [&](const logs::Record& record) {
    if (line.empty() && reports_error(record)) line = record.evidence;
  });
  records.feed(log);
  records.finish();
  return line;
}

}  // namespace torchmend
