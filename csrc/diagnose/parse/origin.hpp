// Reads backwards from a word such as "error:" to whoever said it.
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
