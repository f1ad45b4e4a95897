#include "cache/entries.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

// Reading more than this at each load would be felt, and any write moves the modification time.
constexpr std::int64_t kLargestAlwaysHashed = 4 * kMegabyte;

// The rows end in a digest of the others, so that a damaged description is never believed.
std::string sealed(System& system, Records rows) {
  rows.push_back({"seal", system.digest(encode_records(rows))});
  return encode_records(rows);
}

std::optional<Records> unsealed(System& system, const std::string& text) {
  auto rows = decode_records(text);
  if (!rows || rows->empty()) return std::nullopt;
  const auto seal = field(rows->back(), 1);
  rows->pop_back();
  return seal == system.digest(encode_records(*rows)) ? rows : std::nullopt;
}

Strings newest_first(System& system, const Strings& folders) {
  if (folders.size() < 2) return folders;
  std::vector<std::pair<Nanoseconds, std::string>> dated;
  for (const auto& folder : folders) {
    dated.emplace_back(-system.stat(folder).value_or(FileInfo{}).modified, folder);
  }
  std::sort(dated.begin(), dated.end());
  Strings sorted;
  for (auto& each : dated) sorted.push_back(std::move(each.second));
  return sorted;
}

}  // namespace

std::string Entry::artifact() const {
  return path::join(folder, "artifact");
}

std::string Entry::digest() const {
  return field(record_tagged(rows, "artifact"), 1);
}

std::optional<Entry> find_entry(Store& store, const std::string& shelf, const std::string& key,
                                const std::function<bool(const Entry&)>& take) {
  auto& system = store.system;
  for (const auto& root : Strings(store.roots())) {
    const auto variants = path::join(root, shelf + "/" + key);
    system.revalidate(path::join(root, shelf));
    for (const auto& folder : newest_first(system, system.children(variants))) {
      if (!store.trusts(folder)) {
        discard(store, variants);
        break;
      }
      auto rows = unsealed(system, system.read(path::join(folder, "entry")).value_or(""));
      if (!rows) discard(store, folder);
      if (!rows) continue;
      Entry entry{folder, std::move(*rows)};
      if (!take(entry)) continue;
      system.touch(folder);
      return entry;
    }
  }
  return std::nullopt;
}

bool is_intact(System& system, const Entry& entry, const std::string& file) {
  const auto expected = record_tagged(entry.rows, "artifact");
  const auto info = system.stat(file);
  if (!info || info->size != number_field(expected, 2)) return false;
  if (info->size > kLargestAlwaysHashed && info->modified == number_field(expected, 3)) return true;
  return system.digest(system.read(file).value_or("")) == entry.digest();
}

bool fetch(Store& store, const Entry& entry, const std::string& file) {
  auto& system = store.system;
  try {
    system.link_or_copy(entry.artifact(), file);
    if (is_intact(system, entry, file)) return true;
  } catch (const FileError& error) {
    if (error.path != entry.artifact()) {
      system.remove_tree(file);
      throw;
    }
  }
  system.remove_tree(file);
  discard(store, entry.folder);
  return false;
}

Entry stage(System& system, const Scratch& scratch, const std::string& file, Records rows) {
  Entry entry{scratch / system.unique_name(), std::move(rows)};
  system.make_directories(entry.folder, 0777);
  system.link_or_copy(file, entry.artifact());
  const auto info = system.stat(entry.artifact()).value_or(FileInfo{});
  entry.rows.insert(entry.rows.begin(), {"artifact", system.digest(system.read(file).value_or("")),
                                         std::to_string(info.size), std::to_string(info.modified)});
  return entry;
}

std::string publish(Store& store, const std::string& shelf, const std::string& key,
                    const Entry& staged) {
  // Builders of the same inputs pick the same name, so the first one's entry stays.
  Records essence(staged.rows.begin() + 1, staged.rows.end());
  for (auto& row : essence) {
    if (row.front() == "file") row.pop_back();
  }
  try {
    auto folder =
        path::join(store.folder(shelf + "/" + key), store.system.digest(encode_records(essence)));
    const auto description = sealed(store.system, staged.rows);
    store.system.create(path::join(staged.folder, "entry"), description);
    store.bytes_added +=
        static_cast<std::int64_t>(description.size()) + number_field(staged.rows.front(), 2);
    store.system.rename(staged.folder, folder);
    return folder;
  } catch (const FileError&) {
    return "";
  }
}

void discard(Store& store, const std::string& folder) {
  try {
    const Scratch bin(store);
    store.system.rename(folder, bin / "discarded");
  } catch (const FileError&) {
    // With no room for a bin, delete in place; a reader takes the remains for damage.
    store.system.remove_tree(folder);
  }
}

}  // namespace torchmend
