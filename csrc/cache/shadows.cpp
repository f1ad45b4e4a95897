#include "cache/shadows.hpp"

#include "util/path.hpp"

namespace torchmend {

void Shadows::note_use(const std::string& file) {
  bool is_in_known_folder = false;
  for (const auto& folder : folders_) {
    if (file.size() <= folder.size() || !path::is_under(file, folder)) continue;
    used_.insert(file.substr(folder.size() + 1));
    is_in_known_folder = true;
  }
  if (is_in_known_folder) return;
  // It is in one of the compiler's own folders, so any tail of its path may have been its name.
  const auto parts = split(file, "/");
  std::string tail;
  for (auto part = parts.rbegin(); part != parts.rend() && *part != "include"; ++part) {
    tail = tail.empty() ? *part : *part + "/" + tail;
    used_.insert(tail);
  }
}

void Shadows::note_text(const std::string& file) {
  auto& beside = beside_[path::parent(file)];
  const auto text = system_.read(path::join(directory_, file)).value_or("");
  for (std::string_view rest = text; contains(rest, "__has_include");) {
    rest = after(rest, "__has_include");
    const auto parts = split(before(rest.substr(0, 256), ")"), "(<>\" ");
    if (parts.empty()) continue;
    probed_.insert(parts.back());
    beside.insert(parts.back());
  }
  for (const auto& line : split(text, "\n")) {
    const auto name = before(after(after(line, "include"), "\""), "\"");
    if (starts_with(trim(line), "#") && !name.empty() && !path::is_absolute(name)) {
      beside.emplace(name);
    }
  }
}

Records Shadows::rows(const Strings& open_folders) const {
  Records result;
  for (const auto& folder : open_folders) add_absences(folder, used_, result);
  for (const auto& [folder, names] : beside_) add_absences(folder, names, result);
  auto everywhere = folders_;
  append(everywhere, {"/usr/local/include", "/usr/include"});
  for (const auto& folder : probed_.empty() ? Strings{} : everywhere) {
    add_absences(folder, probed_, result);
  }
  return result;
}

// For each name, the first part of its path that `folder` lacks.
void Shadows::add_absences(const std::string& folder, const Names& names, Records& rows) const {
  const auto present = system_.list(path::join(directory_, folder));
  Names absent;
  std::map<std::string, Names> deeper;
  for (const auto& name : names) {
    const std::string first(before(name, "/"));
    if (is_one_of(first, {"", ".", ".."})) continue;
    if (!std::binary_search(present.begin(), present.end(), first)) {
      absent.insert(first);
    } else if (contains(name, "/")) {
      deeper[first].emplace(after(name, "/"));
    }
  }
  if (!absent.empty()) {
    rows.push_back({"absent", folder});
    rows.back().insert(rows.back().end(), absent.begin(), absent.end());
  }
  for (const auto& [child, rest] : deeper) add_absences(path::join(folder, child), rest, rows);
}

}  // namespace torchmend
