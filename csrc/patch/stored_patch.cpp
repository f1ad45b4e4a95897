#include "patch/stored_patch.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kFolder = "patches";

struct PatchRow {
  static constexpr const char* kTag = "patch";
  int format = 0;
  std::string name;
  std::string project;
  Nanoseconds built_at = 0;
  Strings unported;
  auto fields() { return std::tie(format, name, project, built_at, unported); }
};

struct FileRow {
  static constexpr const char* kTag = "file";
  std::string path;
  std::string text;
  auto fields() { return std::tie(path, text); }
};

struct EditRow {
  static constexpr const char* kTag = "edit";
  std::string path;
  port::Edit edit;
  auto fields() { return std::tie(path, edit.offset, edit.length, edit.text); }
};

Rows to_rows(const StoredPatch& patch) {
  Rows rows{
      to_row(PatchRow{kPatchFormat, patch.name, patch.project, patch.built_at, patch.unported})};
  for (const auto& file : patch.files) {
    rows.push_back(to_row(FileRow{file.path, file.text}));
    for (const auto& edit : file.edits) rows.push_back(to_row(EditRow{file.path, edit}));
  }
  return rows;
}

std::optional<StoredPatch> from_rows(const Rows& rows) {
  const auto head = find_row<PatchRow>(rows);
  if (!head || head->format != kPatchFormat) return std::nullopt;
  StoredPatch patch{head->name, head->project, head->built_at, {}, head->unported};
  const auto edits = find_rows<EditRow>(rows);
  for (const auto& row : find_rows<FileRow>(rows)) {
    auto& file = patch.files.emplace_back(FilePatch{row.path, row.text});
    for (const auto& [path, edit] : edits) {
      if (path == file.path) file.edits.push_back(edit);
    }
  }
  return patch;
}

}  // namespace

void save_patch(Store& store, const StoredPatch& patch, const std::string& part) {
  store.remember(kFolder, store.key({patch.name}) + store.key({patch.project, part}),
                 to_rows(patch));
}

void mark_patches_used(Store& store, const std::string& name) {
  const auto prefix = store.key({name});
  for (const auto& root : store.roots()) {
    for (const auto& file : store.system.children(path::join(root, kFolder))) {
      if (starts_with(path::name(file), prefix)) store.system.touch(file);
    }
  }
}

std::vector<StoredPatch> stored_patches(Store& store) {
  std::vector<StoredPatch> patches;
  for (const auto& root : store.roots()) {
    for (const auto& file : store.system.children(path::join(root, kFolder))) {
      if (!store.trusts(file)) continue;
      const auto rows = decode_rows(store.system.read(file).value_or(""));
      if (auto patch = from_rows(rows.value_or(Rows{}))) patches.push_back(std::move(*patch));
    }
  }
  std::stable_sort(patches.begin(), patches.end(), [](const StoredPatch& a, const StoredPatch& b) {
    return a.built_at > b.built_at;
  });
  return patches;
}

}  // namespace torchmend
