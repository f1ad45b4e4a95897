#include "port/source_patch.hpp"

#include "util/format.hpp"

namespace torchmend::port {
namespace {

// Finds the place for a new #include. It must be outside all braces, and in no #if branch that the
// use is not in.
class Layout {
 public:
  explicit Layout(const SourceFile& file) : file_(file) {
    std::vector<std::size_t> open;
    int depth = 0;
    for (std::size_t i = 0; i < file.lines.size(); ++i) {
      const auto& line = file.lines[i];
      if (starts_with_any(line.directive, {"el", "endif"}) && !open.empty()) open.pop_back();
      if (starts_with_any(line.directive, {"if", "el"})) open.push_back(i);
      for (auto at = line.first; line.directive.empty() && at < line.last; ++at) {
        depth += file[at] == "{" ? 1 : file[at] == "}" ? -1 : 0;
      }
      branches_.push_back(open);
      is_at_top_level_.push_back(depth == 0);
    }
  }

  std::size_t line_of(std::size_t token) const {
    const auto found = std::partition_point(file_.lines.begin(), file_.lines.end(),
                                            [&](const Line& line) { return line.last <= token; });
    return static_cast<std::size_t>(found - file_.lines.begin());
  }

  // Whether compiling line `later` means that line `earlier` was compiled.
  bool dominates(std::size_t earlier, std::size_t later) const {
    const auto& outer = branches_[earlier];
    const auto& inner = branches_[later];
    return earlier <= later && outer.size() <= inner.size() &&
           std::equal(outer.begin(), outer.end(), inner.begin());
  }

  // The nearest include, #pragma once or include guard at or above the line.
  std::optional<std::size_t> anchor_for(std::size_t line) const {
    for (auto i = line + 1; i-- > 0;) {
      const auto& candidate = file_.lines[i];
      const bool is_guard = i == 1 && candidate.directive == "define" &&
                            file_.lines[0].directive == "ifndef" && i != line;
      const bool is_once = candidate.directive == "pragma" && file_[candidate.first + 2] == "once";
      if ((candidate.directive == "include" || is_guard || is_once) && dominates(i, line) &&
          (is_at_top_level_[i] || i == line)) {
        return i;
      }
    }
    return std::nullopt;
  }

 private:
  const SourceFile& file_;
  std::vector<std::vector<std::size_t>> branches_;
  std::vector<bool> is_at_top_level_;
};

// Wraps a helper in an include guard, since several files of one compile may get the same one.
std::string guarded(const std::string& definition) {
  if (!contains(definition, "(")) return definition;  // a declaration may be repeated
  const auto head = trim(before(before(definition, "("), "{"));
  const std::string name(head.substr(head.rfind(' ') + 1));
  if (starts_with(definition, "#define")) {
    return formatted("\n#ifndef {}\n{}#endif\n", name, definition);
  }
  return formatted("\n#ifndef {0}_DEFINED\n#define {0}_DEFINED\n{1}#endif\n", uppercase(name),
                   definition);
}

}  // namespace

Edit line_at_top(const SourceFile& file, const std::string& line) {
  const auto offset = file.tokens.empty() ? start_of_text(file.text) : file.tokens.front().offset;
  return {offset, 0, replace_all(line + "\n", "\n", line_ending_of(file.text))};
}

std::string as_own_code(const std::string& family, std::string text) {
  const auto guard = uppercase(formatted("old_{}_defined", before(family, ".")));
  text = replace_all(text, "#pragma once\n", formatted("#ifndef {0}\n#define {0}\n", guard));
  text = replace_all(text, "#include \"thc.h\"\n", "");
  text = replace_all(replace_all(text, "torchmend_compat", "compat"), "TORCHMEND_", "COMPAT_");
  // A comment line about how torchmend uses the header would mean nothing in the project.
  if (const auto at = text.find("torchmend"); at != std::string::npos) {
    const auto start = text.rfind('\n', at) + 1;
    text.erase(start, text.find('\n', at) + 1 - start);
  }
  return text + "#endif\n";
}

Edits lasting_edits(const SourceFile& file, const std::vector<const Use*>& uses) {
  const Layout layout(file);
  std::vector<std::pair<std::string, std::optional<std::size_t>>> present;  // text, and its line
  for (std::size_t i = 0; i < file.lines.size(); ++i) {
    if (const auto include = file.include_on(file.lines[i])) {
      present.emplace_back(formatted("#include <{}>\n", include->name), i);
    }
  }
  auto sorted = uses;
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const Use* a, const Use* b) { return a->token < b->token; });
  Edits edits;
  for (const auto* use : sorted) {
    if (!use->lasting_edits) continue;
    append(edits, *use->lasting_edits);
    Strings additions;
    for (const auto& header : use->needs) additions.push_back(formatted("#include <{}>\n", header));
    if (!use->definition.empty()) additions.push_back(guarded(use->definition));
    const auto line = layout.line_of(use->token);
    const auto anchor = layout.anchor_for(line);
    for (const auto& addition : additions) {
      const auto covers = [&](const auto& other) {
        return other.first == addition && (!other.second || layout.dominates(*other.second, line));
      };
      if (std::any_of(present.begin(), present.end(), covers)) continue;
      present.emplace_back(addition, anchor);
      edits.push_back({anchor ? file.lines[*anchor].end : file.tokens.front().offset, 0,
                       replace_all(addition, "\n", line_ending_of(file.text))});
    }
  }
  return edits;
}

}  // namespace torchmend::port
