// Describes each code for people: its cause, an example and the usual fix. `explain --code` and
// docs/codes.md are both made from this one table, so they cannot disagree.
#pragma once

#include <string>
#include <string_view>

#include "model/diagnostic.hpp"

namespace torchmend {

struct CodeReference {
  Code code;
  std::string_view cause;
  std::string_view example;  // a line of a log that gets this code
  std::string_view fix;
  std::string_view subject;  // what Diagnostic::subject holds
};

const CodeReference& reference_of(Code code);

// What to do, when nothing more exact is known.
std::string_view default_help(Code code);

// For an extension whose name is no identifier.
Diagnostic invalid_name(std::string_view name, std::string evidence = "");

}  // namespace torchmend
