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
  explicit Pipeline(LogOrigin origin)
      : records_(origin, [this](const logs::Record& record) {
          if (auto clue = logs::judge(record)) ranking_.add(std::move(*clue), record.step);
        }) {}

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
  std::uint64_t size_ = 0;
  logs::Ranking ranking_;
  RecordStream records_;
};

LogReader::LogReader(LogOrigin origin) : pipeline_(std::make_unique<Pipeline>(origin)) {}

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

Diagnostics diagnose(std::string_view log, LogOrigin origin) {
  LogReader reader(origin);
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
