#include "cache/placeholders.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

bool is_in_name(char c) {
  return is_identifier_char(c) || contains(".-+@~", std::string_view(&c, 1)) ||
         static_cast<unsigned char>(c) > 127;
}

// False for a part of another path. An option such as -I may stand before it.
bool is_whole_path(std::string_view text, std::size_t at, std::size_t size) {
  if (at + size < text.size() && is_in_name(text[at + size])) return false;
  while (at > 0 && is_in_name(text[at - 1])) --at;
  return at == 0 || (text[at - 1] != '/' && text[at - 1] != '\x02');
}

// A field may hold further rows, whose stored lengths change with the text.
Rows edited(Rows rows, const std::function<std::string(const std::string&)>& edit) {
  for (auto& row : rows) {
    for (auto& field : row) {
      if (!contains(field, "/")) continue;
      const auto inner = decode_rows(field);
      field = inner ? encode_rows(edited(*inner, edit)) : edit(field);
    }
  }
  return rows;
}

}  // namespace

void Placeholders::add(System& system, const std::string& folder, const std::string& name,
                       const std::string& shown_as) {
  given_.push_back({path::join(folder, ""), "/\x01" + name + "\x02", shown_as});
  for (const auto& each : {given_.back().path, system.real_path(folder)}) {
    const auto is_same = [&](const Folder& other) { return other.path == each; };
    if (std::any_of(folders_.begin(), folders_.end(), is_same)) continue;
    const auto is_shorter = [&](const Folder& other) { return other.path.size() < each.size(); };
    folders_.insert(std::find_if(folders_.begin(), folders_.end(), is_shorter),
                    {each, given_.back().placeholder, shown_as});
  }
}

bool Placeholders::holds(std::string_view path) const {
  return std::any_of(folders_.begin(), folders_.end(),
                     [&](const Folder& each) { return path::is_under(path, each.path); });
}

std::string Placeholders::with_placeholders(std::string text) const {
  for (const auto& [path, placeholder, shown_as] : folders_) {
    std::string result;
    std::size_t copied = 0;
    for (auto at = text.find(path); at != std::string::npos; at = text.find(path, at + 1)) {
      if (at < copied || !is_whole_path(text, at, path.size())) continue;
      result.append(text, copied, at - copied).append(placeholder);
      copied = at + path.size();
    }
    if (copied > 0) text = result.append(text, copied);
  }
  return text;
}

Rows Placeholders::with_placeholders(Rows rows) const {
  if (folders_.empty()) return rows;
  return edited(std::move(rows), [&](const std::string& text) { return with_placeholders(text); });
}

Rows Placeholders::with_paths(Rows rows) const {
  if (folders_.empty()) return rows;
  return edited(std::move(rows), [&](std::string text) {
    for (const auto& each : given_) text = replace_all(text, each.placeholder, each.path);
    return text;
  });
}

}  // namespace torchmend
