// Finds the origin of a message (a place in a file, a tool or an exception's type) by reading
// backwards from a word such as "error:". The start of the line cannot be used, because a pasted
// log may have its lines joined.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "diagnose/parse/lines.hpp"

namespace torchmend::logs {

// The start of the word or path that runs up to `at`.
std::size_t word_begin(std::string_view text, std::size_t at);

// The place in a file, the tool or the exception's type before `severity`. The span is empty if the
// message starts with its severity; there is none if the word is in the middle of a sentence.
std::optional<Span> find_origin(std::string_view text, Span severity, Span line, bool is_numbered);

}  // namespace torchmend::logs
