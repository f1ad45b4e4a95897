#include "frontends/load/build_folder.hpp"

#include <cerrno>

#include "cache/movable_folders.hpp"
#include "util/format.hpp"
#include "util/path.hpp"
#include "util/source_text.hpp"

namespace torchmend {
namespace {

constexpr std::size_t kDigestDigits = 16;

std::string hashed_name(const std::string& file_name, const std::string& digest) {
  return formatted("{}{}-{}", kHashedPrefix, digest.substr(0, kDigestDigits), file_name);
}

// Removes hashed files, and the temporary files of killed processes, that are over a day old. A
// process that still wants a hashed file makes it again. The digest in each name is checked first,
// which proves that torchmend wrote the file.
void prune_hashed_files(System& system, const std::string& keep, const std::string& file_name) {
  const auto folder = path::parent(keep);
  // On NFS, deleting a library that another host has mapped kills its process with SIGBUS.
  const bool may_be_mapped = !system.volume(folder).value_or(Volume{}).is_local;
  for (const auto& file : system.children(folder, ".")) {
    const auto age = system.wall_clock() - system.stat(file).value_or(FileInfo{}).changed;
    if (age <= 24 * kHour || file == keep) continue;
    const auto name = path::name(file);
    const bool is_old =
        !may_be_mapped && starts_with(name, kHashedPrefix) && ends_with(name, file_name) &&
        name == hashed_name(file_name, system.digest(system.read(file).value_or("")));
    if (is_old || system.is_temporary_path(file)) system.remove_tree(file);
  }
}

bool is_same_file(System& system, const std::string& a, const std::string& b) {
  const auto first = system.stat(a);
  const auto second = system.stat(b);
  return first && second && first->device == second->device && first->inode == second->inode;
}

bool make_hashed_link(Store& store, const Entry& entry, const std::string& hashed) {
  auto& system = store.system;
  const auto fresh = system.temporary_path(path::parent(hashed));
  if (!fetch(store, entry, fresh, Sharing::must_copy)) return false;
  // When ranks race, the first one's link stays, so that all of them map the same inode.
  if (!system.link(fresh, hashed) && !is_intact(system, entry, hashed))
    system.rename(fresh, hashed);
  system.remove_tree(fresh);
  return true;
}

void expose(System& system, const Installed& installed, bool must_be_copy) {
  const auto folder = path::parent(installed.file);
  const auto fresh = system.temporary_path(folder);
  if (!system.link(installed.hashed, fresh)) {
    // Without hard links a symlink is preferred, because the loader would map a copy as a second
    // library.
    must_be_copy ? system.link_or_copy(installed.hashed, fresh)
                 : system.symlink(installed.hashed, fresh);
  }
  system.rename(fresh, installed.file);
  system.remove_tree(fresh);
  // Invalidate ninja's log entry for the library. Otherwise a later build by stock torch would take
  // this file for the one that it last linked here, and not link again.
  system.append(path::join(folder, ".ninja_log"),
                formatted("0\t0\t0\t{}\t0\n", path::name(installed.file)));
}

}  // namespace

std::optional<Installed> install(Machine& machine, const Request& request,
                                 const std::string& file_name, const Entry& entry) {
  auto& system = machine.system;
  system.make_directories(request.directory, 0777);
  Installed installed{path::join(request.directory, file_name)};
  auto hashed_folder = request.directory;
  const bool forbids_mapping = !system.volume(hashed_folder).value_or(Volume{}).allows_execution;
  if (forbids_mapping && !request.is_executable && machine.settings.allows(Grade::safe)) {
    const auto elsewhere = machine.store.folder("mapped");
    if (system.volume(elsewhere).value_or(Volume{}).allows_execution) {
      hashed_folder = elsewhere;
      installed.repair = {
          Code::permission_denied,
          Grade::safe,
          formatted("{} is mounted noexec", request.directory),
          "loaded the library from the cache",
          "set TORCH_EXTENSIONS_DIR, or build_directory, to a folder that allows execution",
          Outcome::applied};
    }
  }
  const auto own_name = installed.repair
                            ? formatted("{}-{}", machine.store.key({request.directory}), file_name)
                            : file_name;
  installed.hashed = path::join(hashed_folder, hashed_name(own_name, entry.digest()));
  if (!is_intact(system, entry, installed.hashed)) {
    if (!make_hashed_link(machine.store, entry, installed.hashed)) return std::nullopt;
    prune_hashed_files(system, installed.hashed, own_name);
  }
  if (!is_same_file(system, installed.hashed, installed.file)) {
    expose(system, installed, installed.repair.has_value());
  }
  const auto ninja_file = path::join(request.directory, "build.ninja");
  if (!request.ninja_file.empty() && system.read(ninja_file) != request.ninja_file) {
    system.write(ninja_file, request.ninja_file);
  }
  return installed;
}

std::string write_inline_source(System& system, const std::string& directory,
                                const std::string& name, const std::string& text) {
  const auto file = path::join(directory, name);
  // A byte order mark is allowed only at the very start of a file.
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  const auto code = std::string_view(text).substr(starts_with(text, kMark) ? kMark.size() : 0);
  const auto hashed_text = formatted("#line 1 {}\n{}", string_literal(file), code);
  auto hashed = path::join(directory, hashed_name(name, system.digest(hashed_text)));
  if (system.read(file) != text) system.write(file, text);
  if (system.read(hashed) != hashed_text) {
    system.write(hashed, hashed_text);
    prune_hashed_files(system, hashed, name);
  }
  return hashed;
}

std::string without_hashed_names(std::string_view text) {
  std::string plain;
  while (contains(text, kHashedPrefix)) {
    plain += before(text, kHashedPrefix);
    text = after(text, kHashedPrefix);
    const bool is_ours = text.find_first_not_of("0123456789abcdef") == kDigestDigits;
    if (is_ours) text.remove_prefix(kDigestDigits + 1);
    if (!is_ours) plain += kHashedPrefix;
  }
  return plain.append(text);
}

UsableFolder usable_build_folder(Machine& machine, const std::string& wanted, bool is_default) {
  auto& system = machine.system;
  const bool may_repair = machine.settings.allows(Grade::safe);
  UsableFolder folder{wanted};
  try {
    if (!system.is_directory(wanted)) {
      if (!may_repair && !is_default) throw FileError(ENOENT, path::join(wanted, "lock"));
      system.make_directories(wanted, 0777);
      if (is_default) return folder;
      folder.repair = {Code::source_not_found,
                       Grade::safe,
                       formatted("the build_directory {} did not exist", wanted),
                       "created it",
                       "create the folder before the call",
                       Outcome::applied};
    }
    if (!system.allows(wanted, Access::write)) {
      const bool is_read_only = system.volume(wanted).value_or(Volume{}).is_read_only;
      throw FileError(is_read_only ? EROFS : EACCES, path::join(wanted, "lock"));
    }
  } catch (const FileError& error) {
    if (!may_repair || !is_default) throw;
    folder.path = machine.store.folder("builds/" + machine.store.key({wanted}));
    system.touch(folder.path);
    folder.repair = {error.is_out_of_space() ? Code::disk_full : Code::permission_denied,
                     Grade::safe,
                     formatted("torch's build folder cannot be written ({})", error.what()),
                     "used " + folder.path,
                     "set TORCH_EXTENSIONS_DIR to a writable folder",
                     Outcome::applied};
  }
  return folder;
}

}  // namespace torchmend
