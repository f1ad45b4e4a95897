// Reads from source text which headers it asks the preprocessor to look for.
//
// A dependency file lists only the headers that were found. The names behind them, and those that
// `__has_include` merely tested, have to be read from the text. Conditions are not evaluated, so
// the answers hold more names than the compiler used, and never fewer.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "util/text.hpp"

namespace torchmend {

struct HeaderName {
  std::string name;
  bool is_quoted = false;  // so it is also looked for beside the file that asks for it
};

using HeaderNames = std::vector<HeaderName>;

// The lines of one file that matter here, each without its "#keyword".
struct Directives {
  explicit Directives(std::string_view source);

  Strings includes;
  Strings definitions;
  Strings conditions;
  Strings line_files;               // the files that #line claims the text came from
  bool may_embed_files = false;     // through the assembler's .incbin or .include
  bool uses_time_of_build = false;  // __DATE__, __TIME__ or __TIMESTAMP__
};

// The macros of all files of one compile, as far as they can stand for the name of a header.
class HeaderMacros {
 public:
  // `definition` is the text after "#define".
  void define(std::string_view definition);

  // The headers that the operand of an #include may name; nothing if only the real preprocessor can
  // tell.
  std::optional<HeaderNames> resolve(std::string_view operand, int depth = 0) const;
  // The operands of `__has_include` in a file, and of macros that pass their argument on to it.
  Strings tested_operands(const Directives& file) const;

 private:
  std::multimap<std::string, std::string> bodies_;  // of the macros without parameters
  Strings testers_{"__has_include", "__has_include_next", "__has_embed"};
  Strings with_parameters_;
};

}  // namespace torchmend
