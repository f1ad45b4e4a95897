// A Rule ties a phrase that a tool prints to the cause that it shows, and a Clue is what a rule
// found in one record. Each family of rules is a table in a file of this folder; rule_book.cpp
// fixes the order in which they are tried.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/parse/record.hpp"
#include "diagnose/text/pattern.hpp"
#include "model/diagnostic.hpp"

namespace torchmend::logs {

enum class Weight {
  cause,
  consequence,      // often follows from something else, so any other error comes first
  last_resort,      // a mere hint, reported only if the log shows no other error
  also_as_warning,  // tools print it as a warning too, and then it is reported as one
  if_build_failed,  // also a warning, but reported only if the log shows a failure
  also_as_note      // the compiler's note on the error before it
};

// The order in which causes are reported.
enum class Tier {
  machine,
  setup,
  explained_source,
  source,
  link_or_load,
  consequence,
  hint,
  warning
};

struct Clue {
  Diagnostic diagnostic;
  Weight weight = Weight::cause;
  // Set for an error that does not name its types. This diagnostic replaces it if the same command
  // also has an error from torch's no-half macros.
  std::optional<Diagnostic> beside_half_error;
  std::size_t step = 0;  // the ranking sets this and `earliest_tier`
  Tier earliest_tier = Tier::machine;
  std::string context;               // the message and the lines before it
  bool needs_installer = false;      // it counts only if the log shows an installer's build
  bool lacks_cuda_part = false;      // the package loads, but was built for the CPU
  bool compares_with_torch = false;  // the second version in its subject is torch's
  bool has_help_for_linux = false;   // on Windows, other help takes its place

  void advise_for_linux(std::string help) {
    diagnostic.help = std::move(help);
    has_help_for_linux = true;
  }

  // Returns true, so that a refinement can end with it.
  bool name(Code code, std::string_view subject, std::string message) {
    diagnostic.code = code;
    diagnostic.subject = subject;
    diagnostic.message = std::move(message);
    return true;
  }
};

// Adjusts what a rule found, or returns false to turn it down.
using Refinement = bool (*)(const Record&, const Match&, Clue&);

// In the help too, {0} to {2} are the pattern's holes.
template <const std::string_view& Help>
bool advise(const Record& /*record*/, const Match& match, Clue& clue) {
  clue.diagnostic.help = match.fill(Help);
  return true;
}

struct Rule {
  Code code;
  std::string_view patterns;  // see text/pattern.hpp; | separates wordings of the same thing
  std::string_view subject;   // here and in the message, {0} to {2} are the pattern's holes
  std::string_view message;
  Refinement refine = nullptr;
  Weight weight = Weight::cause;
};

using Rules = std::vector<Rule>;

Rules resource_rules();
Rules installer_rules();
Rules setuptools_rules();
Rules cmake_rules();
Rules toolkit_rules();
Rules compiler_rules();
Rules build_tool_rules();
Rules standard_rules();
Rules flag_rules();
Rules architecture_rules();
Rules dependency_rules();
Rules python_rules();
Rules package_rules();
Rules triton_rules();
Rules crash_rules();
Rules windows_rules();
Rules link_rules();
Rules load_rules();
Rules extension_rules();
Rules missing_file_rules();
Rules module_rules();

}  // namespace torchmend::logs
