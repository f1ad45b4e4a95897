// Finds the causes of a failure in a build log. It reads only the text and never looks at the
// machine, so a log pasted from elsewhere gets the same answer. The work has five parts:
//
//   text/    takes off what terminals and launchers added; matches phrases across line breaks
//   parse/   cuts the text into records, each with the command that was running
//   rules/   one table a family: a phrase that a tool prints, and the cause that it shows
//   source/  compile errors, which need more than a phrase
//   advice/  words the help from what the whole log shows: platform, installer, versions
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "diagnose/source/libraries.hpp"
#include "diagnose/source/trail.hpp"
#include "model/diagnostic.hpp"

namespace torchmend {

constexpr std::uint64_t kLargestLog = std::uint64_t{2} << 30U;

// Throws std::length_error, with advice, if `size` is past kLargestLog.
void check_log_size(std::uint64_t size);

// Line wraps are undone only in pasted logs. That step is a heuristic, and output captured straight
// from a tool does not need it. In captured output each command's errors are known to be whole, so
// the first of them leads.
enum class LogOrigin { captured, pasted };

// Reads a log in pieces, in linear time and constant memory. Where the pieces are cut makes no
// difference to the result.
class LogReader {
 public:
  explicit LogReader(LogOrigin origin,
                     const logs::IsLibrary& is_library = logs::looks_like_library);
  ~LogReader();

  void feed(std::string_view piece);
  // Root cause first, repeats folded; empty if the log shows no cause. Ends the reading.
  Diagnostics finish();
  // After finish(): the stage at which the build stopped, in a note, and the last exception.
  Diagnostic stop() const;

 private:
  class Pipeline;
  std::unique_ptr<Pipeline> pipeline_;
};

// Root cause first, repeats folded; empty if the log shows no cause.
Diagnostics diagnose(std::string_view log, LogOrigin origin = LogOrigin::captured,
                     const logs::IsLibrary& is_library = logs::looks_like_library);

// What there is to say of a failure whose log shows no cause.
Diagnostic unknown_cause(std::string_view log);

// The first line at which a tool reports an error, verbatim; "" if there is none.
std::string first_error_line(std::string_view log);

}  // namespace torchmend
