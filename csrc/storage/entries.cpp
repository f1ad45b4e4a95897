#include "storage/entries.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

// A larger artifact is trusted by its size and modification time, because hashing it would slow
// every load.
constexpr std::int64_t kLargestAlwaysHashed = 4 * kMegabyte;

struct ArtifactRow {
  static constexpr const char* kTag = "artifact";
  std::string digest;
  std::int64_t size = -1;
  Nanoseconds modified = 0;
  auto fields() { return std::tie(digest, size, modified); }
};

struct SealRow {
  static constexpr const char* kTag = "seal";
  std::string digest;
  auto fields() { return std::tie(digest); }
};

ArtifactRow artifact_of(const Entry& entry) {
  return from_row<ArtifactRow>(entry.rows.at(0));
}

// Adds a last row with the digest of the others, by which a reader detects a damaged file.
std::string sealed(System& system, Rows rows) {
  rows.push_back(to_row(SealRow{system.digest(encode_rows(rows))}));
  return encode_rows(rows);
}

std::optional<Rows> unsealed(System& system, const std::string& text) {
  auto rows = decode_rows(text);
  if (!rows || rows->size() < 2) return std::nullopt;
  const auto seal = from_row<SealRow>(rows->back()).digest;
  rows->pop_back();
  return seal == system.digest(encode_rows(*rows)) ? rows : std::nullopt;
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
  return artifact_of(*this).digest;
}

std::optional<Entry> find_entry(Store& store, const std::string& section, const std::string& key,
                                const std::function<bool(const Entry&)>& take) {
  auto& system = store.system;
  for (const auto& root : Strings(store.roots())) {
    const auto variants = path::join(root, section + "/" + key);
    system.revalidate(path::join(root, section));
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
  const auto expected = artifact_of(entry);
  const auto info = system.stat(file);
  if (!info || info->size != expected.size) return false;
  if (info->size > kLargestAlwaysHashed && info->modified == expected.modified) return true;
  return system.digest(system.read(file).value_or("")) == entry.digest();
}

bool fetch(Store& store, const Entry& entry, const std::string& file, Sharing sharing) {
  auto& system = store.system;
  try {
    if (sharing == Sharing::must_copy || !system.link(entry.artifact(), file)) {
      system.copy(entry.artifact(), file);
    }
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

Entry stage(System& system, const Scratch& scratch, const std::string& file, Rows rows) {
  Entry entry{scratch / system.unique_name(), std::move(rows)};
  system.make_directories(entry.folder, 0777);
  system.link_or_copy(file, entry.artifact());
  const auto info = system.stat(entry.artifact()).value_or(FileInfo{});
  const ArtifactRow artifact{system.digest(system.read(file).value_or("")), info.size,
                             info.modified};
  entry.rows.insert(entry.rows.begin(), to_row(artifact));
  return entry;
}

std::string publish(Store& store, const std::string& section, const std::string& key,
                    const Entry& staged) {
  // The folder is named by a digest of the inputs, so of several builders only the first publishes.
  // The digest leaves out each file's inode and times, which differ between hosts.
  Rows essence(staged.rows.begin() + 1, staged.rows.end());
  for (auto& row : essence) {
    if (row.front() == "file") row.pop_back();
  }
  try {
    auto folder =
        path::join(store.folder(section + "/" + key), store.system.digest(encode_rows(essence)));
    const auto description = sealed(store.system, staged.rows);
    store.system.create(path::join(staged.folder, "entry"), description);
    store.share(staged.folder);
    for (const auto& file : store.system.children(staged.folder)) store.share(file);
    store.bytes_added += static_cast<std::int64_t>(description.size()) + artifact_of(staged).size;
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
    // If the folder cannot be moved, delete it in place. A reader treats the remains as a damaged
    // entry.
    store.system.remove_tree(folder);
  }
}

}  // namespace torchmend
