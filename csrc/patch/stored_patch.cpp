#include "patch/patch.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kFolder = "patches";

}  // namespace

void save_patch(Store& store, const std::string& name, const Strings& origin, const Rows& patch) {
  store.remember(kFolder, store.key({name}) + store.key(origin), patch);
}

void forget_patch(Store& store, const std::string& name, const Strings& origin) {
  const auto rows = store.recall(kFolder, store.key({name}) + store.key(origin));
  if (rows && !rows->empty()) save_patch(store, name, origin, {});
}

void mark_patches_used(Store& store, const std::string& name) {
  const auto prefix = store.key({name});
  for (const auto& root : store.roots()) {
    for (const auto& file : store.system.children(path::join(root, kFolder))) {
      if (starts_with(path::name(file), prefix)) store.system.touch(file);
    }
  }
}

std::vector<Rows> stored_patches(Store& store) {
  std::vector<Rows> patches;
  for (const auto& root : store.roots()) {
    for (const auto& file : store.system.children(path::join(root, kFolder))) {
      if (!store.trusts(file)) continue;
      if (auto rows = decode_rows(store.system.read(file).value_or(""))) patches.push_back(*rows);
    }
  }
  return patches;
}

}  // namespace torchmend
