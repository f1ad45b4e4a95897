// The causes that torchmend can name, as codes.inc lists them. Each has one exception class.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace torchmend {

enum class Code {
#define CODE(name, ...) name,
#include "model/codes.inc"
#undef CODE
};

// Selects the Python exception class.
enum class Family { toolchain, flag, compile, link, load, resource, none };

struct CodeReference {
  Family family;
  std::string_view cause;
  std::string_view example;  // a line of a log that gets this code
  std::string_view fix;
  std::string_view subject;  // what Diagnostic::subject holds
};

const CodeReference& reference_of(Code code);
// What to do, when nothing more exact is known.
std::string_view default_help(Code code);
std::string_view name_of(Code code);
Family family_of(Code code);
std::optional<Code> code_named(std::string_view name);
std::vector<Code> all_codes();

// "ToolchainError" and so on; "BuildError" for Code::unknown.
std::string_view exception_name(Code code);

}  // namespace torchmend
