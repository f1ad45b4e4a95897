// Reads a file's "prefix": the macros, include folders and directives that the preprocessor sees up
// to the first of torch's big headers. Two files may share a precompiled header if their prefixes
// agree in everything that can affect those headers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "sys/system.hpp"
#include "util/source_text.hpp"

namespace torchmend {

struct PrefixItem {
  enum class Kind {
    folder,     // -I, -iquote or -isystem
    flag,       // -D or -U
    directive,  // #define or #undef
    guard,      // the #ifndef around a header that leads on to torch's
    include,
  };

  Kind kind;
  std::string subject;  // the folder, or the macro's name
  std::string text;     // the flag or the line

  bool is_line() const { return kind != Kind::folder && kind != Kind::flag; }
};

using Prefix = std::vector<PrefixItem>;

// Nothing if there is no such header, or if code, a condition or a header of the user's comes
// before it. The user's headers that lead on to it are looked through.
std::optional<Prefix> read_prefix(System& system, const std::string& directory, const Step& step);

constexpr const char* kNoPrefix = "it does not start by including one of torch's big headers";
// Why the step could not use a precompiled header, whatever its file holds; "" if it could.
std::string reason_not_to_precompile(const Step& step);

Strings flags_of(const Prefix& prefix);
std::string header_of(const Prefix& prefix);

}  // namespace torchmend
