// The start of a message: "a.cu(3): error:", "/usr/bin/ld:", "ImportError:", "[1/2]".
// Messages are told apart by their heads and not by line ends, which a paste may have lost.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "diagnose/parse/lines.hpp"
#include "diagnose/parse/record.hpp"

namespace torchmend::logs {

struct Head {
  Tone tone = Tone::plain;
  Span origin;  // the head begins where its origin does
  std::size_t message_begin = 0;
};

// The words that every head holds one of.
std::vector<std::string_view> head_markers();

// The head around marker number `marker`, which was found at `found` on the line `line`.
std::optional<Head> read_head(std::string_view text, std::size_t marker, Span found, Span line);

}  // namespace torchmend::logs
