// Helpers that read C and C++ source as the preprocessor does before it looks at directives, so
// that an #include in a comment, or split over two lines, is not misread. No macro is expanded.
#pragma once

#include "util/text.hpp"

namespace torchmend {

// Continued lines are joined, and each comment becomes a space.
Strings logical_lines(std::string_view source);
// The identifier that `text` starts with, after any spaces; "" if there is none.
std::string leading_identifier(std::string_view text);
// `text` in double quotes, with the escapes that C needs.
std::string string_literal(std::string_view text);
// Where `name` stands in `text` as a whole identifier.
std::vector<std::size_t> find_identifier(std::string_view text, std::string_view name);

}  // namespace torchmend
