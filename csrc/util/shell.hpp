// Splits a shell command line into words, and joins them again. A word that is not edited keeps its
// exact spelling, so the user's quoting means to the shell what it meant before.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/text.hpp"

namespace torchmend {

struct Word {
  std::string text;      // what the program receives
  std::string spelling;  // what the shell reads
  bool expands = false;  // holds `...`, $..., ~ or a glob, so only the shell knows its text

  bool operator==(const Word& other) const { return spelling == other.spelling; }
};

using Command = std::vector<Word>;

std::string shell_quote(std::string_view text);
Word literal(std::string_view text);
Command literals(const Strings& texts);

// Nothing if a quote is left open.
std::optional<Command> split_command(std::string_view line);
std::string render(const Command& command);
Strings texts_of(const Command& command);

}  // namespace torchmend
