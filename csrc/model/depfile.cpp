#include "model/depfile.hpp"

namespace torchmend {
namespace {

std::string escaped(std::string_view file) {
  return replace_all(replace_all(replace_all(file, " ", "\\ "), "#", "\\#"), "$", "$$");
}

}  // namespace

Strings read_depfile(std::string_view text) {
  Strings files;
  std::string word;
  bool is_past_target = false;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const auto rest = text.substr(at);
    if (starts_with_any(rest, {"\\ ", "\\#", "\\:", "$$"})) {
      word += text[++at];
    } else if (!rest.empty() && !is_space(rest.front()) && !starts_with(rest, "\\\n")) {
      word += rest.front();
    } else if (!word.empty()) {
      // -MP adds an empty rule for each header.
      if (is_past_target && !ends_with(word, ":")) files.push_back(word);
      is_past_target |= ends_with(word, ":");
      word.clear();
    }
  }
  return files;
}

std::string depfile_text(std::string_view target, const Strings& prerequisites) {
  auto text = escaped(target) + ":";
  for (const auto& file : prerequisites) text += " \\\n " + escaped(file);
  return text + "\n";
}

std::string renamed_in_depfile(std::string_view text, std::string_view from, std::string_view to) {
  return replace_all(text, escaped(from), escaped(to));
}

}  // namespace torchmend
