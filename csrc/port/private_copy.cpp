#include "port/private_copy.hpp"

#include "util/format.hpp"
#include "util/path.hpp"
#include "util/source_text.hpp"

namespace torchmend::port {
namespace {

// Pads an edit that removes line breaks. Continued lines are used, as they are valid in a macro
// too.
Edit keeping_line_numbers(std::string_view text, Edit edit) {
  const auto old_text = text.substr(edit.offset, edit.length);
  auto lost = std::count(old_text.begin(), old_text.end(), '\n') -
              std::count(edit.text.begin(), edit.text.end(), '\n');
  for (; lost > 0; --lost) edit.text += " \\\n";
  return edit;
}

std::string copy_name(const TranslationUnit& unit, std::size_t index) {
  // The file keeps its name, because the suffix tells the compiler its language.
  return formatted("{}/{}", index, path::plain_name(unit[index].path));
}

std::map<const SourceFile*, std::size_t> files_to_copy(const TranslationUnit& unit,
                                                       const std::map<std::size_t, Edits>& edits) {
  std::map<const SourceFile*, std::size_t> copied{{unit.front().file, 0}};
  for (const auto& [index, each] : edits) copied[unit[index].file] = index;
  for (std::size_t count = 0; count != copied.size();) {
    count = copied.size();
    for (std::size_t index = 0; index < unit.size(); ++index) {
      for (const auto& [line, inclusion] : unit[index].inclusions) {
        if (copied.count(inclusion.file) > 0) copied[unit[index].file] = index;
      }
    }
  }
  return copied;
}

}  // namespace

std::optional<std::vector<Copy>> private_copies(const TranslationUnit& unit,
                                                std::map<std::size_t, Edits> edits) {
  const auto copied = files_to_copy(unit, edits);
  std::vector<Copy> copies;
  for (std::size_t index = 0; index < unit.size(); ++index) {
    const auto& entry = unit[index];
    const auto& file = *entry.file;
    if (copied.count(&file) == 0) continue;
    auto& own = edits[index];
    for (const auto& [line, inclusion] : entry.inclusions) {
      const auto target = copied.find(inclusion.file);
      if (target == copied.end() && !inclusion.include.is_quoted) continue;
      const auto name =
          target == copied.end() ? inclusion.path : "../" + copy_name(unit, target->second);
      if (contains_any(name, {"\"", "\n"})) return std::nullopt;
      const auto& token = file.tokens[inclusion.include.token];
      own.push_back({token.offset, token.length, "\"" + name + "\""});
    }
    for (auto& edit : own) edit = keeping_line_numbers(file.text, edit);
    const auto text = apply_edits(file.text, own);
    copies.push_back(
        {index, copy_name(unit, index),
         formatted("#line 1 {}\n", string_literal(entry.path)) + text.substr(start_of_text(text))});
  }
  return copies;
}

bool has_computed_include(const SourceFile& file) {
  return std::any_of(file.lines.begin(), file.lines.end(), [&](const Line& line) {
    if (line.directive == "include") return !file.include_on(line);
    return !line.directive.empty() &&
           contains(file.text_of({line.first, line.last}), "__has_include");
  });
}

}  // namespace torchmend::port
