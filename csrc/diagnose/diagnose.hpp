// Finds the causes of a failure in a build log. It reads only the text and never looks at the
// machine, so a log pasted from elsewhere gets the same answer. The work has five parts:
//
//   text/    takes off what terminals and launchers added; matches phrases across line breaks
//   parse/   cuts the text into records, each with the command that was running
//   rules/   tables that lead from a phrase in a tool's output to its cause
//   source/  compile errors, which need more than a phrase
//   advice/  words the help from what the whole log shows: platform, installer, versions
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "diagnose/parse/parser.hpp"
#include "diagnose/ranking.hpp"
#include "diagnose/source/libraries.hpp"
#include "diagnose/source/trail.hpp"
#include "diagnose/text/cleaner.hpp"
#include "model/diagnostic.hpp"

namespace torchmend {

constexpr std::uint64_t kLargestLog = std::uint64_t{2} << 30U;

// Throws std::length_error, with advice, if `size` is past kLargestLog.
void check_log_size(std::uint64_t size);

// A captured log comes straight from a tool, so each command's first error is known to be there,
// and is ranked first. A pasted log may be incomplete, and its line wraps are undone.
enum class LogOrigin { captured, pasted };

// Reads a log in pieces, in linear time and constant memory. Where the pieces are cut makes no
// difference to the result.
class LogReader {
 public:
  explicit LogReader(LogOrigin origin, logs::IsLibrary is_library = logs::looks_like_library);
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;

  void feed(std::string_view piece);
  // Root cause first, repeats folded; empty if the log shows no cause. Ends the reading.
  Diagnostics finish();
  // After finish(): the stage at which the build stopped, in a note, and the last exception.
  Diagnostic stop() const;
  const std::string& first_error() const { return first_error_; }

 private:
  void read(const logs::Record& record);

  logs::IsLibrary is_library_;
  bool is_pasted_;
  std::uint64_t size_ = 0;
  std::string first_error_;
  logs::Excerpt excerpt_;
  logs::Ranking ranking_;
  logs::Parser parser_;
  logs::Cleaner cleaner_;
};

// Root cause first, repeats folded; empty if the log shows no cause.
Diagnostics diagnose(std::string_view log, LogOrigin origin = LogOrigin::captured,
                     const logs::IsLibrary& is_library = logs::looks_like_library);

// The diagnostic for a failure whose log shows no known cause.
Diagnostic unknown_cause(std::string_view log);

// The first line at which a tool reports an error, verbatim; "" if there is none.
std::string first_error_line(std::string_view log);

}  // namespace torchmend
