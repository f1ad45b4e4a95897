// Cuts the text around a compiler's error into remarks: the error itself, its notes, and lines such
// as "required from here". Each has the code that the compiler shows under it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/parse/record.hpp"
#include "diagnose/text/snippet.hpp"

namespace torchmend::logs {

// It points into the record's text.
struct Remark {
  Location place;
  std::string_view words;
  bool is_note = false;
  std::vector<std::string_view> sequel;  // nvcc's further lines, such as "argument types are:"
  std::optional<Snippet> snippet;
  std::string_view fix_it;  // what gcc or clang writes under the caret
};

using Remarks = std::vector<Remark>;

// The error comes first.
Remarks remarks_from(const Record& error);
Remarks remarks_before(const Record& error);

}  // namespace torchmend::logs
