#include "speed/object_cache.hpp"

#include <cerrno>

#include "cache/inputs.hpp"
#include "cache/keys.hpp"
#include "cache/relocation.hpp"
#include "cache/temporary_folders.hpp"
#include "speed/launcher_setup.hpp"
#include "storage/entries.hpp"
#include "toolchain/dependency_files.hpp"
#include "toolchain/flat_options.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

struct PrintedRow {
  static constexpr const char* kTag = "printed";
  std::string output;
  auto fields() { return std::tie(output); }
};

// The files to write into the depfile on a hit.
struct ListedRow {
  static constexpr const char* kTag = "listed";
  Strings files;
  auto fields() { return std::tie(files); }
};

// A copy, never a link: the user's tools may change an object in place.
void copy(System& system, const std::string& from, const std::string& to) {
  const auto content = system.read(from);
  if (!content) throw FileError(ENOENT, from);
  system.write(to, *content);
}

class ObjectCache {
 public:
  ObjectCache(const Compilation& compilation, const std::string& project, bool narrows)
      : compilation_(compilation),
        machine_(compilation.machine),
        object_(path::join(compilation.plan.directory, compilation.step().output)),
        relocation_(machine_, compilation.plan, project, machine_.settings.trust_shared_cache),
        narrows_(narrows),
        key_(relocation_.compile_key(facts_of_place(project))) {}

  void hide_folders(Step& step) const { relocation_.hide_folders(step); }

  std::optional<Exit> reuse() const {
    const auto fetched = compilation_.file("cached.o");
    const auto take = [&](const Entry& entry) {
      if (!suits_narrowing(narrows_, entry.rows)) return false;
      const auto inputs = relocation_.inputs_in(entry.rows);
      return inputs && first_change(machine_, *inputs, compilation_.plan.directory).empty() &&
             fetch(machine_.store, entry, fetched);
    };
    const auto entry = find_entry(machine_.store, "objects", key_, take);
    if (!entry) return std::nullopt;
    const auto rows = relocation_.with_paths(entry->rows);
    copy(machine_.system, fetched, object_);
    compilation_.write_depfile(find_row<ListedRow>(rows).value_or(ListedRow{}).files);
    return Exit{0, find_row<PrintedRow>(rows).value_or(PrintedRow{}).output};
  }

  void keep(ChangeWatch& watch, const Strings& listed, const Exit& exit) const {
    auto seen = observe_step(machine_, compilation_.plan, compilation_.step(), listed);
    seen.watched.merge(seen.named);
    if (!seen.manifest.gap().empty() || !watch.first_changed(seen.watched).empty()) return;
    auto rows = narrowing_rows(narrows_);
    append(rows, {to_row(PrintedRow{exit.output}), to_row(ListedRow{listed})});
    const Scratch scratch(machine_.store);
    copy(machine_.system, object_, scratch / "object");
    const auto staged = stage(machine_.system, scratch, scratch / "object",
                              relocation_.stored(seen.manifest, rows, object_));
    publish(machine_.store, "objects", key_, with_owner(machine_, staged, compilation_.extension));
  }

 private:
  // In a private cache an object names the folders that it was compiled in.
  Rows facts_of_place(const std::string& project) const {
    // The working folder is named in debug information, and relative paths start there.
    Rows facts{fact("the folder", compilation_.plan.directory)};
    if (machine_.settings.trust_shared_cache || !is_unpacked_project(project)) return facts;
    // The folder in an object's __FILE__ may name the release. uv keeps its folders, and with no
    // metadata only the folder tells two releases apart.
    const auto kept = contains(project, "/sdists-v") ? project : "";
    const auto metadata = machine_.system.read(path::join(project, "PKG-INFO")).value_or(kept);
    facts.push_back(fact("the release", machine_.system.digest(metadata)));
    return facts;
  }

  const Compilation& compilation_;
  Machine& machine_;
  std::string object_;
  Relocation relocation_;
  bool narrows_;
  std::string key_;
};

}  // namespace

bool can_be_cached(Machine& machine, const Plan& plan, const Step& step) {
  const auto options = flat_options(machine, plan, step);
  return !has_side_files(options) && !has_own_depfile(step, options) &&
         machine.context.variable(driver_of(step).no_depfile_switch) != "1";
}

Exit compile_through_cache(const Compilation& compilation, const LauncherConfig& config,
                           const std::function<Exit(const Compilation&)>& compile) {
  auto& machine = compilation.machine;
  // The key hashes the source, so the watch begins before it.
  ChangeWatch watch(machine.system);
  start_watching(machine, compilation.plan, watch);
  const ObjectCache cache(compilation, path::parent(compilation.extension.script),
                          config.reason_not_to_narrow.empty());
  if (const auto hit = cache.reuse()) return *hit;

  auto listing = compilation;
  auto& step = listing.plan.steps.front();
  cache.hide_folders(step);
  ask_for_dependencies(machine, listing.plan, step);
  step.rename_file(std::string(step.depfile), compilation.file("listed.d"));
  auto exit = compile(listing);
  if (exit.status != 0) return exit;
  const auto listed = dependencies_of(machine.system, listing.plan, step);
  if (!listed) return compile(compilation);
  compilation.write_depfile(*listed);
  try {
    cache.keep(watch, *listed, exit);
  } catch (const FileError&) {
    return exit;  // a full cache is no reason to compile again
  }
  return exit;
}

}  // namespace torchmend
