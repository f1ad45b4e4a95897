#include "cache/manifest.hpp"

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// File systems round times; a write within this span may leave the signature as it was.
constexpr Nanoseconds kCoarsestClock = 2 * kSecond;

std::string content_digest(System& system, const std::string& file) {
  const auto content = system.read(file);
  return content ? system.digest(*content) : "unreadable";
}

std::string first_present(System& system, const std::string& folder, const Record& row) {
  constexpr std::size_t kCheaperToList = 16;
  const bool by_listing = row.size() > kCheaperToList;
  const auto names = by_listing ? system.list(folder) : Strings{};
  for (std::size_t i = 2; i < row.size(); ++i) {
    if (by_listing && !std::binary_search(names.begin(), names.end(), row[i])) continue;
    if (auto file = path::join(folder, row[i]); system.exists(file)) return file;
  }
  return "";
}

}  // namespace

std::string signature_of(System& system, const std::string& file) {
  const auto info = system.stat(file);
  return info ? formatted("{} {} {} {}", info->inode, info->size, info->modified, info->changed)
              : "";
}

Record file_row(System& system, const std::string& directory, const std::string& file) {
  const auto where = path::join(directory, file);
  const auto info = system.stat(where);
  const bool is_settled = info && info->changed + kCoarsestClock < system.wall_clock();
  const auto signature = is_settled ? signature_of(system, where) : "";
  return {"file", file, content_digest(system, where), signature};
}

Record installed_row(System& system, const std::string& directory, const std::string& file) {
  return {"installed", file, system.identity(path::join(directory, file))};
}

Record dated_row(System& system, const std::string& directory, const std::string& file) {
  const auto info = system.stat(path::join(directory, file)).value_or(FileInfo{});
  return {"dated", file, formatted("{} {}", info.size, info.modified)};
}

std::string first_change(System& system, const Records& rows, const std::string& directory) {
  for (const auto& row : rows) {
    const auto kind = field(row, 0);
    const auto where = path::join(directory, field(row, 1));
    if (kind == "file") {
      const bool is_untouched =
          !field(row, 3).empty() && field(row, 3) == signature_of(system, where);
      if (!is_untouched && field(row, 2) != content_digest(system, where)) {
        return where + " changed";
      }
    } else if (kind == "installed") {
      if (field(row, 2) != system.identity(where)) return where + " changed";
    } else if (kind == "dated") {
      if (row != dated_row(system, directory, field(row, 1))) return where + " changed";
    } else if (kind == "resolves") {
      if (field(row, 2) != system.real_path(where)) return where + " leads elsewhere";
    } else if (kind == "absent") {
      if (const auto file = first_present(system, where, row); !file.empty()) {
        return file + " is new";
      }
    }
  }
  return "";
}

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

}  // namespace torchmend
