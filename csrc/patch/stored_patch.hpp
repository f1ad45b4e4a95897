// What `torchmend patch` prints, kept in the cache from the build that needed it. The text of each
// file is kept too, since pip deletes the folder in which it built.
#pragma once

#include <string>
#include <vector>

#include "port/edit.hpp"
#include "storage/store.hpp"

namespace torchmend {

constexpr int kPatchFormat = 1;

struct FilePatch {
  std::string path;  // absolute, with no symlink in it
  std::string text;  // before the edits
  port::Edits edits;
};

struct StoredPatch {
  std::string name;     // of the extension
  std::string project;  // the folder of its setup.py, or the one that holds its files
  Nanoseconds built_at = 0;
  std::vector<FilePatch> files;
  Strings unported;  // what a person must do, one line each
};

// `part` tells apart the plans of one extension, which setuptools may compile file by file.
void save_patch(Store& store, const StoredPatch& patch, const std::string& part);
// Eviction goes by last use, and a cached library still advises its patch.
void mark_patches_used(Store& store, const std::string& name);
// The newest first. One of another format is passed over.
std::vector<StoredPatch> stored_patches(Store& store);

}  // namespace torchmend
