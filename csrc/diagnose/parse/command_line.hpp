// Extracts from a command in a log the facts that help to explain the errors after it, such as the
// C++ standard and the GPU targets. The log may show only a part of the command, in the quoting of
// any shell, so this searches for flags and does not parse the command.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace torchmend::logs {

class CommandLine {
 public:
  struct Facts {
    int lowest_target = 0;  // 52 for sm_52; 0 if none is shown
    int standard = 0;       // 17 for -std=c++17; 0 if none is shown
    bool has_empty_argument = false;
    std::string split_path;       // a folder whose name has a space and no quotes
    std::string bare_msvc_flag;   // one that nvcc is not told to pass on
    std::string half_macros_off;  // the __CUDA_NO_* macros that -U takes back
    bool shows_whole_nvcc_call = false;
    bool defines_half_macros = false;
  };

  void clear();
  void append(std::string_view text);
  // The facts are worked out on first use, since most commands succeed and no rule needs theirs.
  const Facts& facts() const;

 private:
  std::string text_;
  mutable std::optional<Facts> facts_;
};

// True if `line` starts with the name of a compiler.
bool starts_command(std::string_view line);

}  // namespace torchmend::logs
