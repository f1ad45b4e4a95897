// Finds the stored patches that `torchmend patch` means, and merges them into one change per file.
#include <map>

#include "patch/patch.hpp"
#include "patch/stored_patch.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::string relative_to(const std::string& folder, const std::string& file) {
  return file.substr(folder == "/" ? 1 : folder.size() + 1);
}

// "warp-rnnt" names the extension warp_rnnt._C too.
bool is_named(const StoredPatch& patch, const std::string& name) {
  const auto module = replace_all(name, "-", "_");
  return name.empty() || patch.name == module || starts_with(patch.name, module + ".") ||
         starts_with(patch.name, module + "_v");
}

class Lookup {
 public:
  explicit Lookup(Machine& machine)
      : system_(machine.system), here_(system_.real_path(machine.context.working_directory)) {}

  // The file itself if it lies below the working directory. Else its place in a copy of the
  // project, as when a release that pip built has been unpacked here.
  std::string local_path(const StoredPatch& patch, const FilePatch& file) const {
    const bool is_here = path::is_under(file.path, here_) && system_.exists(file.path);
    return relative_to(is_here ? here_ : patch.project, file.path);
  }

  bool is_local(const StoredPatch& patch) const {
    if (patch.files.empty()) return patch.project == here_;
    return std::all_of(patch.files.begin(), patch.files.end(), [&](const FilePatch& file) {
      if (!system_.exists(path::join(here_, local_path(patch, file)))) return false;
      // Every project has a setup.py, so one that was built elsewhere must have the same text.
      return path::is_under(file.path, here_) || read(local_path(patch, file)) == file.text;
    });
  }

  Patch merge(const std::vector<StoredPatch>& patches, bool is_local) const {
    Patch result;
    std::map<std::string, FilePatch> files;
    for (const auto& patch : patches) {
      bool is_current = true;
      for (const auto& file : patch.files) {
        const auto name = local_path(patch, file);
        auto& merged = files.try_emplace(name, FilePatch{name, file.text}).first->second;
        if (merged.text == file.text) append(merged.edits, file.edits);
        is_current &= !is_local || read(name) == file.text;
      }
      for (const auto& line : is_current ? patch.unported : Strings{}) {
        add_once(result.remarks, "not ported: " + line);
      }
    }
    for (const auto& [name, file] : files) {
      auto after = port::apply_edits(file.text, file.edits);
      const auto now = is_local ? read(name) : file.text;
      if (now == file.text && after != now) {
        result.changes.push_back({name, file.text, std::move(after)});
      } else if (now != after) {
        result.remarks.push_back(formatted("{} has changed since the build; build again", name));
      }
    }
    if (result.changes.empty() && result.remarks.empty()) {
      result.remarks.emplace_back("the sources already have the last build's edits");
    }
    return result;
  }

 private:
  std::string read(const std::string& name) const {
    return system_.read(path::join(here_, name)).value_or("");
  }

  System& system_;
  std::string here_;
};

}  // namespace

Patch find_patch(Machine& machine, const std::string& name) {
  auto patches = stored_patches(machine.store);
  const auto keep = [&](const auto& is_wanted) {
    patches.erase(std::stable_partition(patches.begin(), patches.end(), is_wanted), patches.end());
  };
  keep([&](const StoredPatch& patch) { return is_named(patch, name); });
  if (patches.empty()) {
    return {{},
            {formatted("the cache knows of no repaired build{}",
                       name.empty() ? "" : " of '" + name + "'")}};
  }
  const Lookup lookup(machine);
  const auto local = std::find_if(patches.begin(), patches.end(),
                                  [&](const StoredPatch& patch) { return lookup.is_local(patch); });
  const bool is_local = local != patches.end();
  const auto project = (is_local ? *local : patches.front()).project;
  if (!is_local && machine.system.exists(project) && !patches.front().files.empty()) {
    return {{}, {formatted("the last repaired build was of {}; run this command there", project)}};
  }
  keep([&](const StoredPatch& patch) { return patch.project == project; });
  auto patch = lookup.merge(patches, is_local);
  if (!is_local && !patch.changes.empty()) {
    patch.remarks.emplace_back(
        "the folder of that build is gone; apply this in the unpacked sources");
  }
  return patch;
}

}  // namespace torchmend
