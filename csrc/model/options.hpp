// Parses and edits a compiler's command line as options. It knows which options of gcc and nvcc
// take a value, so that a value is not mistaken for a flag or an input file. An edit keeps the
// exact spelling of the words that it does not touch.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "util/shell.hpp"

namespace torchmend {

enum class Dialect { gcc, nvcc };

struct Option {
  std::string name;   // the short spelling of a known option, else the word; "" for an input file
  std::string value;  // or the input file
  std::size_t at = 0;
  std::size_t words = 1;
  bool takes_value = false;
};

using Options = std::vector<Option>;

// ccache, sccache, env and the like: programs that run their next word.
bool is_launcher(std::string_view program);
// The index of the compiler itself, after any launchers.
std::size_t program_index(const Command& command);

// The options after the compiler's name.
Options parse_options(const Command& command, Dialect dialect);
Strings values_of(const Options& options, Choices names);
// The last one wins, for both gcc and nvcc.
std::optional<std::string> last_value(const Options& options, std::string_view name);
bool has_option(const Options& options, std::string_view name);

// Calls `edit` on each option; if it returns words, they take the option's place.
using OptionEdit = std::function<std::optional<Strings>(const Option&)>;
Command edited(const Command& command, Dialect dialect, const OptionEdit& edit);
Command without(const Command& command, Dialect dialect, Choices names);

// The words that give `option` another value.
Strings respelled(const Option& option, const std::string& value);

}  // namespace torchmend
