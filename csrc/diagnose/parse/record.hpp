// A Record is one message from a log, in the same shape whichever tool printed it. The parser makes
// records and the rules judge them. A record points into the parser's buffer, so it must not be
// kept.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "diagnose/parse/command_line.hpp"
#include "diagnose/parse/location.hpp"
#include "util/text.hpp"

namespace torchmend::logs {

enum class Tone {
  error,
  warning,
  note,
  plain,   // no severity was printed, as with ld
  source,  // a line of code that a compiler or a traceback shows
  step,    // ninja's "[1/2]"
  failure  // says that something failed, but not why
};

// The string views and `command` are valid only during the call that receives the record.
struct Record {
  Tone tone = Tone::plain;
  std::string_view evidence;  // the line as it was printed
  std::string_view origin;    // the tool, the exception's type, or the place in a file
  Location location;
  std::string_view preceding;  // the last few lines before it, where a traceback shows its frames
  // The text before and after an error, up to the neighbouring messages. It shows which includes
  // and templates led to the error: gcc prints that before it, and clang and nvcc after it.
  std::string_view lead_in;
  std::string_view follow_up;
  // Canonical and in English. It runs on into the next lines, which may hold the rest of a wrapped
  // message, the types of a call's arguments, or the line of code.
  std::string text;
  std::size_t message_begin = 0;  // after the origin and the severity
  std::size_t line_end = 0;
  const CommandLine* command = nullptr;  // the last one shown before it; never null in a rule
  std::size_t step = 0;                  // changes with each command

  // True for an error inside a template that some other code instantiated.
  bool is_in_instantiation() const {
    return contains(text, "detected during") || contains(lead_in, "required from") ||
           contains_any(follow_up, {"detected during", "note: in instantiation of"});
  }
  std::string_view line() const { return std::string_view(text).substr(0, line_end); }
  std::string_view message() const { return line().substr(message_begin); }
  std::string_view from_message() const { return std::string_view(text).substr(message_begin); }
};

// MSVC's "C2065: ...".
inline bool is_numbered(std::string_view message) {
  return message.size() > 1 && message[0] == 'C' && is_digit(message[1]);
}

}  // namespace torchmend::logs
