#include "storage/store.hpp"

#include <cerrno>
#include <utility>

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Less than this cannot hold even a small build.
constexpr std::int64_t kLeastFreeSpace = 16 * kMegabyte;

struct OutputRow {
  static constexpr const char* kTag = "output";
  std::string text;
  auto fields() { return std::tie(text); }
};

std::string format_folder(const std::string& candidate) {
  return path::join(candidate, formatted("format-{}", kCacheFormat));
}

Strings candidate_roots(System& system, const Context& context, const Settings& settings) {
  Strings roots;
  const auto home = context.variable("HOME");
  if (auto chosen = settings.cache_directory; !chosen.empty()) {
    if (starts_with(chosen, "~/")) chosen.replace(0, 1, home);
    roots.push_back(path::join(context.working_directory, chosen));
  }
  if (const auto base = context.variable("XDG_CACHE_HOME"); path::is_absolute(base)) {
    add_once(roots, path::join(base, "torchmend"));
  } else if (path::is_absolute(home)) {
    add_once(roots, path::join(home, ".cache/torchmend"));
  }
  for (const auto& base : Strings{context.variable("TMPDIR"), "/tmp", "/var/tmp"}) {
    if (!path::is_absolute(base)) continue;
    add_once(roots, path::join(base, formatted("torchmend-{}", system.self().user)));
  }
  return roots;
}

}  // namespace

Store::Store(System& operating_system, const Context& context, const Settings& user_settings)
    : system(operating_system),
      settings(user_settings),
      candidates_(candidate_roots(operating_system, context, user_settings)) {
  bool needs_fallback = true;
  bool is_first_temporary = true;
  for (const auto& candidate : candidates_) {
    // Files may have gone to the temporary folder at a time when the cache could not be written.
    const bool is_temporary = candidate != configured() && path::name(candidate) != "torchmend";
    const bool may_hold_files = is_temporary && std::exchange(is_first_temporary, false) &&
                                system.exists(format_folder(candidate));
    if (!(needs_fallback || may_hold_files) || !is_trusted(candidate)) continue;
    trusted_.push_back(format_folder(candidate));
    needs_fallback = needs_fallback && obstacle_to_writing(candidate);
  }
  if (!is_trusted(configured())) {
    relocations_.push_back(
        {Code::permission_denied, Grade::safe,
         formatted("another user owns, or can write to, the cache {}", configured()),
         "used a private cache instead",
         "set TORCHMEND_CACHE_SHARED=1 to trust them, or use a folder that only you can write",
         Outcome::applied});
  }
}

bool Store::is_shared(const std::string& path) const {
  return settings.trust_shared_cache && path::is_under(path, configured());
}

// True if no other user can enter the root. The modes of the files inside then do not matter.
bool Store::is_private(const std::string& root) {
  return !system.stat(root).value_or(FileInfo{}).others_can_enter;
}

bool Store::is_trusted(const std::string& candidate) {
  if (is_shared(candidate)) return true;
  const auto is_open = [&](const std::string& folder) {
    const auto info = system.stat(folder);
    return info && info->is_directory && info->others_can_write;
  };
  const auto root = format_folder(candidate);
  if (is_open(candidate) || is_open(root)) return false;
  const auto sections = is_private(root) ? Strings{} : system.children(root);
  return std::none_of(sections.begin(), sections.end(), is_open);
}

bool Store::trusts(const std::string& path) {
  const auto root = std::find_if(trusted_.begin(), trusted_.end(),
                                 [&](const auto& each) { return path::is_under(path, each); });
  if (root == trusted_.end() || is_shared(path) || is_private(*root)) return true;
  auto places = system.children(path);
  for (auto place = path; place != *root; place = path::parent(place)) places.push_back(place);
  // A symlink is as safe as the folder that holds it. Its target, such as a library of the user's,
  // is not judged.
  return std::none_of(places.begin(), places.end(), [&](const std::string& place) {
    return system.stat(place).value_or(FileInfo{}).others_can_write && !system.read_link(place);
  });
}

std::optional<FileError> Store::obstacle_to_writing(const std::string& candidate) {
  // The tools cannot work in such a folder: nvcc passes its output path to a shell inside double
  // quotes, and ninja has trouble with "|", ":" and line breaks.
  if (contains_any(candidate, {"$", "\"", "`", "\\", "|", ":", "\n", "\r"}))
    return FileError(EINVAL, candidate);
  auto nearest = format_folder(candidate);
  while (!system.exists(nearest) && nearest != path::parent(nearest))
    nearest = path::parent(nearest);
  const auto volume = system.volume(nearest);
  if (volume && volume->is_read_only) return FileError(EROFS, candidate);
  if (!system.is_directory(nearest)) return FileError(ENOTDIR, candidate);
  if (!system.allows(nearest, Access::write)) return FileError(EACCES, candidate);
  if (volume && volume->free_bytes < kLeastFreeSpace) return FileError(ENOSPC, candidate);
  return std::nullopt;
}

const std::string& Store::writable_root() {
  if (!writable_.empty()) return writable_;
  std::optional<FileError> first_error;
  for (const auto& candidate : candidates_) {
    if (!is_trusted(candidate)) continue;
    const auto root = format_folder(candidate);
    try {
      if (const auto obstacle = obstacle_to_writing(candidate)) throw FileError(*obstacle);
      // A folder that TORCHMEND_CACHE_DIR names stays readable by others, because it may be filled
      // in advance for another user, as in a Docker image.
      const bool may_be_read =
          !settings.cache_directory.empty() && candidate == configured() &&
          contains(system.read("/proc/self/status").value_or(""), "Umask:\t0022");
      system.make_directories(path::parent(candidate), 0755);
      is_shared(root) ? make_folders(root)
                      : system.make_directories(root, may_be_read ? 0755 : 0700);
      if (!is_trusted(candidate)) throw FileError(EACCES, candidate);
      // Under a lax umask, whoever can enter the root could change all that goes into it.
      if (!is_shared(root) && !is_private(root)) {
        const auto sample = system.temporary_path(root);
        system.create(sample, "");
        const bool is_open = system.stat(sample).value_or(FileInfo{}).others_can_write;
        system.remove_tree(sample);
        if (is_open) throw FileError(EPERM, candidate);
      }
    } catch (const FileError& error) {
      if (!first_error) first_error = error;
      continue;
    }
    if (first_error) {
      relocations_.push_back(
          {first_error->is_out_of_space() ? Code::disk_full : Code::permission_denied, Grade::safe,
           formatted("torchmend's cache cannot be written ({})", first_error->what()),
           formatted("used {} for new files", candidate),
           "set TORCHMEND_CACHE_DIR to a writable folder", Outcome::applied});
    }
    add_once(trusted_, root);
    return writable_ = root;
  }
  throw first_error ? FileError(*first_error) : FileError(EACCES, configured());
}

std::string Store::folder(const std::string& relative) {
  auto result = path::join(writable_root(), relative);
  if (contains(relative, "/") && !trusts(result)) system.remove_tree(result);
  make_folders(result);
  return result;
}

void Store::make_folders(const std::string& path) {
  if (system.is_directory(path)) return;
  const bool is_inside = is_shared(path) && path != configured();
  if (is_inside) make_folders(path::parent(path));
  system.make_directories(path, 0777);  // the root's mode and the umask decide who gets in
  if (is_inside) share(path);
}

void Store::share(const std::string& path) {
  if (is_shared(path)) system.share(path);
}

std::optional<Rows> Store::recall(const std::string& section, const std::string& key) {
  for (const auto& root : trusted_) {
    const auto file = path::join(path::join(root, section), key);
    auto rows = decode_rows(system.read(file).value_or(""));
    if (rows && trusts(file)) {
      system.touch(file);  // eviction goes by last use
      return rows;
    }
  }
  return std::nullopt;
}

void Store::remember(const std::string& section, const std::string& key, const Rows& rows) {
  try {
    const auto text = encode_rows(rows);
    const auto file = path::join(folder(section), key);
    system.write(file, text);
    share(file);
    bytes_added += static_cast<std::int64_t>(text.size());
  } catch (const FileError&) {
    return;
  }
}

std::optional<std::string> Store::recall_answer(const std::string& key) {
  const auto output = find_row<OutputRow>(recall("probes", key).value_or(Rows{}));
  return output ? std::optional(output->text) : std::nullopt;
}

void Store::remember_answer(const std::string& key, const std::string& output) {
  remember("probes", key, {to_row(OutputRow{output})});
}

std::string Store::view(const std::map<std::string, std::string>& links) {
  Strings parts;
  for (const auto& [name, target] : links) append(parts, {name, target});
  auto result = folder("views/" + key(parts));
  for (const auto& [name, target] : links) system.symlink(target, path::join(result, name));
  system.touch(result);
  return result;
}

bool Store::holds_view(const std::string& path) {
  return std::any_of(trusted_.begin(), trusted_.end(), [&](const std::string& root) {
    const auto views = path::join(root, "views");
    return path::is_under(path, views) &&
           path::is_under(system.real_path(path), system.real_path(views));
  });
}

std::string Store::sources(const std::map<std::string, std::string>& texts) {
  Strings parts;
  for (const auto& [name, text] : texts) append(parts, {name, text});
  auto result = folder("sources/" + key(parts));
  for (const auto& [name, text] : texts) {
    const auto file = path::join(result, name);
    if (system.read(file) == text) continue;
    make_folders(path::parent(file));
    system.write(file, text);
    share(file);
    bytes_added += static_cast<std::int64_t>(text.size());
  }
  system.touch(result);
  return result;
}

bool Store::holds_source(const std::string& file) const {
  return std::any_of(trusted_.begin(), trusted_.end(), [&](const std::string& root) {
    return path::is_under(file, path::join(root, "sources"));
  });
}

Scratch::Scratch(Store& store)
    : system_(store.system), path_(store.folder("work/" + store.system.unique_name())) {}

std::string Scratch::operator/(std::string_view name) const {
  return path::join(path_, name);
}

}  // namespace torchmend
