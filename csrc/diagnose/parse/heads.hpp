// Recognises the "head" with which a message starts: "a.cu(3): error:", "/usr/bin/ld:",
// "ImportError:", "[1/2]". Messages are separated at their heads and not at line ends, which a
// pasted log may have lost.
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

// The phrases by which heads are found, such as "error:". Every head contains one of them.
std::vector<std::string_view> head_markers();

// The head around marker number `marker`, which was found at `found` on the line `line`.
std::optional<Head> read_head(std::string_view text, std::size_t marker, Span found, Span line);

}  // namespace torchmend::logs
