#include "speed/identifier_set.hpp"

#include "util/path.hpp"

namespace torchmend {

IdentifierSet::IdentifierSet(std::string_view stored) {
  for (auto& word : split(stored, "\n")) words_.insert(std::move(word));
}

void IdentifierSet::add_source(std::string_view text) {
  for (const std::string_view line : logical_lines(text)) {
    for (std::size_t at = 0; at < line.size(); ++at) {
      const auto first = at;
      while (at < line.size() && is_identifier_char(line[at])) ++at;
      if (at > first) add_word(line.substr(first, at - first));
    }
    // Other directives may test for a header, or name one in a macro.
    if (starts_with(trim(line), "#") && !starts_with(trim(after(line, "#")), "include")) {
      add_header_names(line);
    }
  }
}

void IdentifierSet::add_header_names(std::string_view directive) {
  for (std::size_t at = 0; at < directive.size(); ++at) {
    if (directive[at] != '<' && directive[at] != '"') continue;
    const auto rest = directive.substr(at + 1);
    add_word("/" + std::string(rest.substr(0, rest.find_first_of("/>\""))));
  }
}

std::string IdentifierSet::stored() const {
  Strings sorted(words_.begin(), words_.end());
  std::sort(sorted.begin(), sorted.end());
  return join(sorted, "\n");
}

std::optional<Prefix> IdentifierSet::noticed(System& system, const std::string& directory,
                                             const Prefix& prefix) const {
  const auto may_be_included = [&](const std::string& name) { return has_word("/" + name); };
  Prefix result;
  for (const auto& item : prefix) {
    if (item.kind == PrefixItem::Kind::folder) {
      const auto names = system.list(path::join(directory, item.subject));
      if (std::none_of(names.begin(), names.end(), may_be_included)) continue;
      if (!path::is_absolute(item.subject)) return std::nullopt;
    } else if (item.kind != PrefixItem::Kind::include && !has_word(item.subject)) {
      continue;
    }
    if (item.kind == PrefixItem::Kind::guard) return std::nullopt;
    result.push_back(item);
  }
  return result;
}

}  // namespace torchmend
